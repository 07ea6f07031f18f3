package quiltcli

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
)

// environ is the environment for the programs that the user has chosen, such as an editor.
func (s *settings) environ() []string {
	if s.variables == nil {
		return os.Environ()
	}
	var environ []string
	for name, variable := range s.variables {
		if variable.Exported && variable.IsSet() && name != "PWD" {
			environ = append(environ, name+"="+variable.String())
		}
	}
	return environ
}

// userCommand prepares a command line of the user's own, such as $EDITOR, with more arguments, on the terminal.
func (c *call) userCommand(line string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.ctx, "/bin/sh", append([]string{"-c", line + ` "$@"`, c.program}, args...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.environ(), os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// interact unlocks the stack, shows the output so far, and runs a command of the user's.
func (c *call) interact(cmd *exec.Cmd) error {
	c.paged = false
	if err := c.release(); err != nil {
		return err
	}
	if err := c.flush(); err != nil {
		return err
	}
	return cmd.Run()
}

func (c *call) editor(names ...string) *exec.Cmd {
	fallback := "vi"
	if _, err := exec.LookPath("sensible-editor"); err == nil {
		fallback = "sensible-editor"
	}
	return c.userCommand(cmp.Or(c.env("VISUAL"), c.env("EDITOR"), fallback), names...)
}

// editText has the user edit a draft, with the stack unlocked, and hands the result to use. If that fails, the user's
// work stays in its file.
func (c *call) editText(what string, draft []byte, use func(edited []byte) error) error {
	file, err := os.CreateTemp("", "quilt-"+c.command.Name+"-")
	if err != nil {
		return err
	}
	_, err = file.Write(draft)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	editorError := c.interact(c.editor(file.Name()))
	edited, err := os.ReadFile(file.Name())
	if editorError != nil && bytes.Equal(edited, draft) {
		return errors.Join(editorError, os.Remove(file.Name()))
	}
	err = cmp.Or(editorError, err)
	if err == nil {
		err = use(edited)
	}
	if err != nil {
		c.report(err)
		return c.fail(failed, "The %s is kept in %s", what, file.Name())
	}
	return os.Remove(file.Name())
}
