from featscape.jobs import main
from featscape.jobs.score import score

main(score)
