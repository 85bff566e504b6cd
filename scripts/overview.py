from featscape.jobs import main
from featscape.report.figures import save_overview

main(save_overview)
