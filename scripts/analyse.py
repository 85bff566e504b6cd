from featscape.jobs import main
from featscape.jobs.analyse import analyse

main(analyse)
