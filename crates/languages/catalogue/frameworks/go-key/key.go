// Package key takes the report's key before any of the solution runs. Go starts packages in the
// order of their paths as soon as their imports allow, hence the module's name and the one import.
package key

import "syscall"

// Descriptor is where the judge offers the key.
const Descriptor = 100

var key = read()

func read() string {
	buffer := make([]byte, 256)
	count, _ := syscall.Read(Descriptor, buffer)
	syscall.Close(Descriptor)
	if count < 1 {
		return ""
	}
	return string(buffer[:count-1])
}

// Take gives the key to its first caller only.
func Take() string {
	taken := key
	key = ""
	return taken
}
