from featscape.jobs import main
from featscape.jobs.insights import insights

main(insights)
