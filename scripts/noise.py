from featscape.jobs import main
from featscape.jobs.noise import noise

main(noise)
