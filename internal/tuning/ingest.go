package tuning

// CompiledMappings is how many configured mappings are kept ready to read with.
const CompiledMappings = 256

// The receiver leaves up to HandedReadings readings for the projector, each of a body of at most HandedBodyBytes.
const (
	HandedReadings  = 8192
	HandedBodyBytes = 16 << 10
)
