// Package gavel tells the judge what becomes of each test.
//
// The testing package has no hook for that. So each test is given the printer that `go test -v`
// would give it, but one that writes here and not to standard output, which the solution shares.
package gavel

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"sort"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"0gavel/key"
)

const maxFieldBytes = 4000

var (
	escaper  = strings.NewReplacer("\\", "\\\\", "\n", "\\n", "\t", "\\t")
	progress = regexp.MustCompile(`^=== (\w+) +(\S*)`)
	result   = regexp.MustCompile(`(?m)^ *--- (PASS|FAIL|SKIP): (\S+) \(`)
	kinds    = map[string]string{"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
)

// Reporter serves the tests of one package.
type Reporter struct {
	lock    sync.Mutex
	key     string
	prefix  string
	next    string
	printer reflect.Value
	current string
	logs    map[string]string
}

// Start announces the tests, and enters their folder. The prefix tells them from those of other
// packages, and next is the program that follows this one, if any does.
func Start(folder, prefix, next string, names []string) *Reporter {
	r := &Reporter{key: key.Take(), prefix: prefix, next: next, logs: map[string]string{}}
	for _, name := range names {
		r.send("found", prefix+name, prefix+name, name)
	}
	if err := os.Chdir(folder); err != nil {
		panic(err)
	}
	return r
}

func (r *Reporter) send(fields ...string) {
	line := "\n" + r.key
	for _, field := range fields {
		if len(field) > maxFieldBytes {
			field = field[:maxFieldBytes]
		}
		line += "\t" + escaper.Replace(field)
	}
	for rest := []byte(line + "\n"); len(rest) > 0; {
		count, err := syscall.Write(101, rest)
		if err == nil {
			rest = rest[count:]
		} else if err != syscall.EINTR {
			panic(err)
		}
	}
}

func field(owner reflect.Value, name string) reflect.Value {
	found := owner.Elem().FieldByName(name)
	return reflect.NewAt(found.Type(), unsafe.Pointer(found.UnsafeAddr())).Elem()
}

// ResetFlags undoes what a solution may have done to leave tests out.
func ResetFlags() {
	os.Args = os.Args[:1]
	flag.VisitAll(func(it *flag.Flag) {
		if strings.HasPrefix(it.Name, "test.") && it.Value.String() != it.DefValue {
			it.Value.Set(it.DefValue)
		}
	})
}

// Begin must be called first in each top-level test.
func (r *Reporter) Begin(test testing.TB) {
	own, writer := reflect.ValueOf(test), reflect.ValueOf(r)
	if !r.printer.IsValid() {
		r.printer = reflect.New(field(own, "chatty").Type().Elem())
		field(r.printer, "w").Set(writer)
	}
	field(own, "chatty").Set(r.printer)
	// A result is written to the parent, which would otherwise hold it back until its own end.
	field(own, "w").Set(writer)
	field(field(own, "parent"), "w").Set(writer)
	fmt.Fprintf(r, "=== RUN %s\n", test.Name())
}

// Write takes one message of the testing package. What a test logs is indented, so it cannot be
// taken for a result.
func (r *Reporter) Write(written []byte) (int, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	text := string(written)
	if found := progress.FindStringSubmatch(text); found != nil {
		r.current = found[2]
		if id := r.prefix + r.current; found[1] == "RUN" {
			r.send("found", id, id, r.current)
			r.send("began", id)
		}
	} else if !strings.HasPrefix(text, "--- ") {
		if len(r.logs[r.current]) < maxFieldBytes {
			r.logs[r.current] += strings.TrimPrefix(text, "    ")
		}
	} else {
		for _, found := range result.FindAllStringSubmatch(text, -1) {
			kind, message := kinds[found[1]], r.logs[found[2]]
			if way := wayOfPanic(); way != "" && kind == "failed" {
				kind, message = "crashed", way
			} else if message == "" && kind == "failed" {
				message = "The test or one of its subtests failed"
			}
			r.send(kind, r.prefix+found[2], message)
		}
	}
	return len(written), nil
}

// wayOfPanic says where the panic came from, if a result is being written because of one.
func wayOfPanic() (way string) {
	callers := make([]uintptr, 24)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if frame.Function == "runtime.gopanic" {
			way = "panic, which ends all tests"
		} else if way != "" && strings.HasPrefix(frame.Function, "module/") {
			way += fmt.Sprintf("\n  at %s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return way
}

// Example makes a test of an example, whose result the testing package would only print.
func Example(example func(), wanted string, isUnordered bool) func(*testing.T) {
	tidy := func(output string) string {
		lines := strings.Split(strings.TrimSpace(output), "\n")
		if isUnordered {
			sort.Strings(lines)
		}
		return strings.Join(lines, "\n")
	}
	return func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			panic(err)
		}
		printed, stdout := make(chan []byte), os.Stdout
		go func() {
			all, _ := io.ReadAll(reader)
			printed <- all
		}()
		os.Stdout = writer
		example()
		os.Stdout = stdout
		writer.Close()
		if got := tidy(string(<-printed)); got != tidy(wanted) {
			t.Errorf("got:\n%s\nwant:\n%s", got, tidy(wanted))
		}
	}
}

// Finish ends the report, or becomes the next package's program. It runs as the last example, since
// a TestMain may exit as soon as the tests are over.
func (r *Reporter) Finish() {
	if r.next == "" {
		r.send("end")
		os.Exit(0)
	}
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		panic(err)
	}
	syscall.Write(ends[1], []byte(r.key+"\n"))
	syscall.Dup3(ends[0], key.Descriptor, 0)
	panic(syscall.Exec(r.next, []string{r.next}, os.Environ()))
}
