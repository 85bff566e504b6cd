from featscape.jobs import main
from featscape.jobs.about import about

main(about)
