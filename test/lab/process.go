package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// Process is a part of the lab that can be stopped and started again.
type Process struct {
	Name string
	// Command and Env take effect at the next Start.
	Command []string
	Env     []string

	lab *Lab
	// routes, if set, decides which of the process's connects may go ahead.
	routes *Routes

	mu       sync.Mutex
	cmd      *exec.Cmd
	ended    chan struct{}
	stopping bool
}

// thrifty is the environment that lets the parts around our server trade memory for CPU.
func thrifty() []string { return []string{"GOGC=400", "GOMEMLIMIT=4GiB"} }

// NewProcess returns a process that is not yet started, and that ends with the lab.
func (l *Lab) NewProcess(name string, command ...string) *Process {
	p := &Process{Name: name, Command: command, lab: l}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.processes = append(l.processes, p)
	return p
}

func (p *Process) logPath() string { return filepath.Join(p.lab.Dir, p.Name+".log") }

// Start starts the process, which adds to its log.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.lab.Dir, log, log
	// Nothing is inherited: a proxy or a KUBECONFIG could lead off this machine.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.lab.Dir}, p.Env...)
	// Its own group keeps Ctrl-C for us to handle; the signal covers our being killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started, ended := make(chan error), make(chan struct{})
	go p.run(cmd, started, ended)
	if err := <-started; err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd, p.ended, p.stopping = cmd, ended, false
	return nil
}

// run starts a command, and waits for it.
func (p *Process) run(cmd *exec.Cmd, started chan<- error, ended chan struct{}) {
	// Pdeathsig comes when the thread that started the command ends, and screenConnects
	// ends the threads that it uses. So no other command may get this one meanwhile.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(ended)
	if p.routes != nil {
		if err := screenConnects(p.routes.admit, ended); err != nil {
			started <- err
			return
		}
	}
	err := cmd.Start()
	started <- err
	if err == nil {
		_ = cmd.Wait() // crashed reads the state
	}
}

// Await waits for the process to come up, and adds its log to a failure.
func (p *Process) Await(ctx context.Context, condition func() error) error {
	err := p.lab.Await(ctx, condition)
	if err == nil || ctx.Err() != nil || p.lab.Crashed() != nil {
		return err
	}
	return fmt.Errorf("%s did not come up: %w\n%s", p.Name, err, p.Tail())
}

// PID returns the process's ID.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd.Process.Pid
}

// Signal sends a signal that does not end the process.
func (p *Process) Signal(signal syscall.Signal) error { return syscall.Kill(p.PID(), signal) }

// End sends a signal that ends the process, and returns a channel that is closed when it has.
func (p *Process) End(signal syscall.Signal) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		never := make(chan struct{})
		close(never)
		return never
	}
	p.stopping = true
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	return p.ended
}

// Kill ends the process at once, and waits for it.
func (p *Process) Kill() { <-p.End(syscall.SIGKILL) }

func (p *Process) crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.ended:
		if !p.stopping {
			return errors.New(p.Name + " ended with " + p.cmd.ProcessState.String() + "\n" + p.Tail())
		}
	default:
	}
	return nil
}

// Log returns all that the process has written.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath()) // there is none before the first start
	return string(log)
}

// Tail returns the end of the log under a heading.
func (p *Process) Tail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	text := fmt.Appendf(nil, "--- end of the log of %s ---\n", p.Name)
	for _, line := range lines[max(len(lines)-25, 0):] {
		text = fmt.Appendf(text, "%.400s\n", line)
	}
	return string(text)
}

// PIDs returns the IDs of the lab's running processes.
func (l *Lab) PIDs() []int {
	var pids []int
	for _, p := range l.allProcesses() {
		p.mu.Lock()
		if p.cmd != nil && !p.stopping {
			pids = append(pids, p.cmd.Process.Pid)
		}
		p.mu.Unlock()
	}
	return pids
}
