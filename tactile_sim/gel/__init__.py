"""A camera-based gel: indenters, elastic deformation, optics and scripted scenes."""
