from featscape.jobs import main
from featscape.jobs.insights import essentials

main(essentials)
