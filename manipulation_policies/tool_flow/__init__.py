"""ToolFlowNet: from a labelled cloud, through a flow of the tool's points, to a twist."""
