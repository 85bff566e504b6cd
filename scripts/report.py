from featscape.jobs import main
from featscape.report.site import save_report

main(save_report)
