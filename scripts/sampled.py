from featscape.jobs import main
from featscape.jobs.sampled import sampled

main(sampled)
