"""What stands behind `lac_envs.Model`: tracing, differentiating, trimming and batching."""
