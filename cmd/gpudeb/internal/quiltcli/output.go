package quiltcli

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// output holds what a command prints, with standard output and standard error in their order.
type output struct {
	chunks []chunk
	kept   int // the chunks before this are about changes that have been committed
	paged  bool
	colors palette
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

// confirm prints a line if a change succeeded, and returns the change's error.
func (o *output) confirm(err error, format string, args ...any) error {
	if err == nil {
		o.printf(format+"\n", args...)
	}
	return err
}

func (o *output) keep()     { o.kept = len(o.chunks) }
func (o *output) takeBack() { o.chunks = o.chunks[:o.kept] }

// flush writes the output. On a terminal, a paged command's standard output goes through the user's pager.
func (c *call) flush() error {
	if c.paged && terminal.Is(os.Stdout) {
		c.page()
	}
	chunks := c.chunks
	c.chunks, c.kept = nil, 0
	for _, chunk := range chunks {
		if _, err := chunk.file.Write(chunk.text); err != nil && chunk.file == os.Stdout {
			return err
		}
	}
	return nil
}

// page takes standard output out of the chunks and shows it in the user's pager, if there is one.
func (c *call) page() {
	var text bytes.Buffer
	for _, chunk := range c.chunks {
		if chunk.file == os.Stdout {
			text.Write(chunk.text)
		}
	}
	line := c.firstSet("less -R", "QUILT_PAGER", "GIT_PAGER", "PAGER")
	words := strings.Fields(line)
	if text.Len() == 0 || len(words) == 0 || words[0] == "less" && (tool.Tool{Name: "less"}).Check() != nil {
		return
	}
	pager := c.userCommand(line)
	pager.Stdin, pager.Env = &text, append(pager.Env, "LESS="+c.firstSet("-FRSX", "LESS"))
	_ = pager.Run()
	const notFound = 127
	if pager.ProcessState.ExitCode() != notFound {
		c.chunks = slices.DeleteFunc(c.chunks, func(shown chunk) bool { return shown.file == os.Stdout })
	}
}
