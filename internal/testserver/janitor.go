package testserver

import (
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// janitorScript remembers the last process id on its input. The input ends when the test
// binary does, even by SIGKILL; the script then ends that process and removes the folder.
const janitorScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ] && kill "-$2" "$pid"; then
  tries=0
  while [ $((tries += 1)) -le 20 ] && kill -0 "$pid"; do sleep 0.1; done
fi
rm -rf "$1"
`

// janitor is a process that cleans up after one server.
type janitor struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

func hireJanitor(dir string, signal syscall.Signal) (*janitor, error) {
	cmd := exec.Command("sh", "-c", janitorScript, "janitor", dir, strconv.Itoa(int(signal)))
	// In a group of its own, it survives the Ctrl-C that ends the tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &janitor{cmd, input}, cmd.Start()
}

func (j *janitor) watch(pid int) { fmt.Fprintln(j.input, pid) }

// forget keeps the janitor from signalling a later process that is given the same id.
func (j *janitor) forget() { fmt.Fprintln(j.input) }

// dismiss has the janitor clean up now, and waits for it.
func (j *janitor) dismiss() {
	j.input.Close()
	_ = j.cmd.Wait() // at worst, a temporary folder is left
}
