package tuning

// CompiledMappings is how many configured mappings are kept ready to read with.
const CompiledMappings = 256
