from featscape.jobs import main
from featscape.jobs.figures import figures

main(figures)
