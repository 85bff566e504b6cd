from featscape.jobs import main
from featscape.report.posters import save_posters

main(save_posters)
