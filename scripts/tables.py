from featscape.jobs import main
from featscape.report.tables import save_tables

main(save_tables)
