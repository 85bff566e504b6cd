from featscape.jobs import main
from featscape.jobs.prepare import prepare

main(prepare)
