from featscape.jobs import main
from featscape.jobs.merge import merge

main(merge)
