from featscape.jobs import main
from featscape.jobs.figures import compare

main(compare)
