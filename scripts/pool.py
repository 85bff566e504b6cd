from featscape.jobs import main
from featscape.jobs.noise import pool

main(pool)
