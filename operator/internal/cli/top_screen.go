package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	// The alternate screen, with no cursor.
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"

	cursorHome  = "\x1b[H"
	eraseLine   = "\x1b[2K"
	eraseBelow  = "\x1b[J"
	interrupted = 0x03 // Ctrl-C, which in raw mode sends no signal
)

// takeScreen takes over the terminal until restore is called. It calls quit on q or Ctrl-C.
func takeScreen(quit func()) (restore func(), err error) {
	keyboard := int(os.Stdin.Fd())
	saved, err := term.MakeRaw(keyboard)
	if err != nil {
		return nil, err
	}
	go func() {
		defer quit()
		for keys := bufio.NewReader(os.Stdin); ; {
			if key, err := keys.ReadByte(); err != nil || key == 'q' || key == interrupted {
				return
			}
		}
	}()
	fmt.Print(enterScreen)
	return func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(keyboard, saved)
	}, nil
}

// drawScreen writes over the last frame line by line, so that nothing flickers.
func drawScreen(f *frame) error {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return err
	}
	var p page
	f.describe(&p)
	lines := strings.Split(p.text.String(), "\n")
	footer := "Press q to leave."
	if room := height - 1; room > 0 && len(lines) > room {
		footer = fmt.Sprintf("%s more. %s", plural(len(lines)-room, "line"), footer)
		lines = lines[:room]
	}
	lines = append(lines, footer)
	for i, line := range lines {
		if runes := []rune(line); width > 0 && len(runes) >= width {
			lines[i] = string(runes[:width-1])
		}
	}
	_, err = fmt.Print(cursorHome + eraseLine + strings.Join(lines, "\r\n"+eraseLine) + eraseBelow)
	return err
}
