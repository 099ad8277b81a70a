from antswarm_sim.plan import Plan as Plan
from antswarm_sim.plan import plan as plan
