package quiltcli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/gpudeb/gpudeb/internal/terminal"
)

// output holds what a command prints, with standard output and standard error in their order.
type output struct {
	chunks []chunk
	kept   int // the chunks before this are about changes that have been committed
	paged  bool
}

type chunk struct {
	file *os.File
	text []byte
}

func (o *output) add(file *os.File, text string) {
	if last := len(o.chunks) - 1; last >= o.kept && o.chunks[last].file == file {
		o.chunks[last].text = append(o.chunks[last].text, text...)
	} else if text != "" {
		o.chunks = append(o.chunks, chunk{file, []byte(text)})
	}
}

// write adds text to standard output as it is. It is for text that was coloured after package terminal had seen it.
func (o *output) write(text string) { o.add(os.Stdout, text) }

// printf adds a message to standard output.
func (o *output) printf(format string, args ...any) {
	o.write(terminal.Safe(fmt.Sprintf(format, args...)))
}

// printData adds what a script may read, such as names or a header. It stays exact unless it goes to a terminal.
func (o *output) printData(text string) { o.write(terminal.Data(text)) }

func (o *output) warnf(format string, args ...any) {
	o.add(os.Stderr, terminal.Message(fmt.Sprintf(format, args...)))
}

func (o *output) keep()     { o.kept = len(o.chunks) }
func (o *output) takeBack() { o.chunks = o.chunks[:o.kept] }

// flush writes the output. On a terminal, a paged command's goes through the user's pager.
func (c *call) flush() error {
	chunks := c.chunks
	c.chunks, c.kept = nil, 0
	if pager := c.pager(); pager != nil {
		chunks = page(pager, chunks)
	}
	for _, chunk := range chunks {
		if _, err := chunk.file.Write(chunk.text); err != nil && chunk.file == os.Stdout {
			return err
		}
	}
	return nil
}

// page shows standard output in the pager, and returns what remains to be written.
func page(pager *exec.Cmd, chunks []chunk) []chunk {
	var text bytes.Buffer
	var rest []chunk
	for _, chunk := range chunks {
		if chunk.file == os.Stdout {
			text.Write(chunk.text)
		} else {
			rest = append(rest, chunk)
		}
	}
	const notFound = 127
	if pager.Stdin = &text; text.Len() > 0 && pager.Run() != nil && pager.ProcessState.ExitCode() == notFound {
		return chunks
	}
	return rest
}

func (c *call) pager() *exec.Cmd {
	if !c.paged || !isTerminal(os.Stdout) {
		return nil
	}
	line, set := "", false
	for _, name := range []string{"QUILT_PAGER", "GIT_PAGER", "PAGER"} {
		if !set {
			line, set = c.lookup(name)
		}
	}
	if _, err := exec.LookPath("less"); !set && err == nil {
		line = "less -R"
	}
	if strings.TrimSpace(line) == "" {
		return nil
	}
	cmd := c.userCommand(line)
	less, set := c.lookup("LESS")
	if !set {
		less = "-FRSX"
	}
	cmd.Env = append(cmd.Env, "LESS="+less)
	return cmd
}

func isTerminal(file *os.File) bool { return terminal.Is(file) }
