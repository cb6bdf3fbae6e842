"""Many runs or trials: sweeps, the paper's experiments, and audits."""
