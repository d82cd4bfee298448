"""A cloud of a tool and its target, for ToolFlowNet."""
