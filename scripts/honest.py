from featscape.jobs import main
from featscape.jobs.honest import honest

main(honest)
