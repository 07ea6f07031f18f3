package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// parser finds declarations by the shape of statements. It expands no macro, and knows no type.
type parser struct {
	*contents
	position
	floor    int
	declared func(name string) // if set, it is told of each name outside a struct, with its namespace
}

// position is how far the parser is into braces and into a statement.
type position struct {
	blocks    []block
	statement []string
	brackets  int
}

func (p position) clone() position {
	return position{slices.Clone(p.blocks), slices.Clone(p.statement), p.brackets}
}

type blockKind int

const (
	namespaceBlock blockKind = iota // without a name, it adds nothing to the names inside
	recordBlock
	enumBlock
	codeBlock
)

type block struct {
	kind    blockKind
	name    string
	typedef bool
	members []string
	values  []string // of an enum
}

func (p *parser) innermost() *block {
	if len(p.blocks) == 0 {
		return &block{}
	}
	return &p.blocks[len(p.blocks)-1]
}

// namespace gives the open namespaces, as "cuda::std::".
func (p *parser) namespace() (prefix string) {
	for _, b := range p.blocks {
		if b.kind == namespaceBlock && b.name != "" {
			prefix += b.name + "::"
		}
	}
	return prefix
}

func (p *parser) feed(tokens []string) {
	for _, token := range tokens {
		if clex.IsName(token) {
			p.words[token] = true
		}
		kind := p.innermost().kind
		switch {
		case kind == codeBlock && token == "{":
			p.blocks = append(p.blocks, block{kind: codeBlock})
		case token == "}" && p.brackets == 0, isNamespaceMacro(token, "END"):
			p.closeBlock()
		case kind == codeBlock:
		case isNamespaceMacro(token, "BEGIN"):
			p.position = position{blocks: append(p.blocks, block{name: namespaceOf(token)})}
		case token == "{" && p.brackets == 0:
			p.openBlock()
		case token == ";", token == "," && kind == enumBlock && p.brackets == 0:
			p.endStatement()
		default:
			p.statement = append(p.statement, token)
			p.brackets = max(0, p.brackets+nesting(token, "(", ")"))
		}
	}
}

func nesting(token, opener, closer string) int {
	switch token {
	case opener:
		return 1
	case closer:
		return -1
	case closer + closer:
		return -2
	}
	return 0
}

func isNamespaceMacro(token, edge string) bool {
	return strings.Contains(token, "NAMESPACE") && strings.Contains(token, edge)
}

// namespaceOf names the namespace that a macro such as CUB_NAMESPACE_BEGIN opens.
func namespaceOf(macro string) string {
	subject := strings.NewReplacer("NAMESPACE", "", "BEGIN", "", "LIBCUDACXX", "", "CCCL", "", "_", "").Replace(macro)
	switch subject {
	case "CUB", "THRUST", "HIPCUB", "ROCPRIM", "CUDA":
		return strings.ToLower(subject)
	case "STD", "CUDASTD":
		return "cuda::std"
	case "CG":
		return "cooperative_groups"
	}
	return "detail"
}

func (p *parser) openBlock() {
	words := withoutDecoration(p.statement)
	keyword := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"namespace", "enum", "struct", "class", "union"}, word)
	})
	b := block{kind: codeBlock, typedef: slices.Contains(words, "typedef")}
	switch {
	case len(words) > 0 && words[len(words)-1] == `"C"`, len(words) > 0 && words[len(words)-1] == `"C++"`:
		b.kind = namespaceBlock
	case keyword < 0 || slices.Contains(words, "(") || slices.Contains(words, "="):
		p.endStatement()
	case words[keyword] == "namespace":
		b.kind = namespaceBlock
		if !slices.Contains(words, "inline") {
			b.name = strings.Join(words[keyword+1:], "")
			p.declare(b.name, false)
		}
	default:
		b.kind, b.name = recordBlock, declarator(words[keyword+1:])
		if words[keyword] == "enum" {
			b.kind = enumBlock
		}
		if b.typedef && decoration.MatchString(b.name) {
			b.name = ""
		}
		p.declare(b.name, false)
		p.noteWords()
	}
	p.position = position{blocks: append(p.blocks, b)}
}

// closeBlock leaves a struct as the start of a statement, which may go on to name a type or a member.
func (p *parser) closeBlock() {
	p.endStatement()
	b := *p.innermost()
	p.blocks = p.blocks[:max(0, len(p.blocks)-1)]
	if b.kind != recordBlock && b.kind != enumBlock {
		return
	}
	if b.kind == enumBlock && p.namespace() == "" && len(b.values) > 0 {
		b.name = cmp.Or(b.name, "{"+b.values[0]+"}")
		p.values[b.name] = append(p.values[b.name], b.values...)
	}
	if outer := p.innermost(); outer.kind == recordBlock {
		outer.members = append(outer.members, b.members...)
	} else if p.namespace() == "" && b.kind == recordBlock {
		if b.name == "" {
			b.name = "{" + strings.Join(b.members, " ") + "}"
		}
		p.members[b.name] = append(p.members[b.name], b.members...)
	}
	if b.typedef {
		p.statement = []string{"typedef", b.name}
	}
}

func (p *parser) endStatement() {
	p.noteWords()
	words := withoutDecoration(p.statement)
	defer func() { p.statement, p.brackets = nil, 0 }()
	bracket, equals := slices.Index(words, "("), slices.Index(words, "=")
	switch {
	case len(words) == 0 || slices.Contains(words, "operator") || slices.Contains(words, "friend"):
	case p.declared != nil && len(words) == 2 && (words[0] == "struct" || words[0] == "class"): // of little use alone
	case bracket > 0 && (equals < 0 || bracket < equals):
		parameters := splitList(words[bracket+1:])
		if len(parameters) == 1 && slices.Contains(parameters[0], "*") && slices.Contains(words[bracket+1:], "(") {
			p.declare(declarator(parameters[0]), false) // a pointer to a function
		} else if name := words[bracket-1]; bracket < 2 || words[bracket-2] != "::" {
			p.declareFunction(name, parameters)
		}
	default:
		for _, one := range splitList(words) {
			p.declare(declarator(one), false)
		}
		if n := len(words); n > 2 && slices.Contains(words, "typedef") && p.namespace() == "" {
			p.aliases[words[n-1]] = append(p.aliases[words[n-1]], words[n-2])
		}
	}
}

// noteWords records the names that the statement may declare in its namespace, by however odd a syntax.
func (p *parser) noteWords() {
	prefix := p.namespace()
	if prefix == "" || slices.ContainsFunc(p.blocks, func(b block) bool { return b.kind == recordBlock }) {
		return
	}
	imports := slices.Contains(p.statement, "using") && !slices.Contains(p.statement, "=")
	for i, token := range p.statement {
		if clex.IsName(token) && (imports || i == 0 || p.statement[i-1] != "::") {
			p.words[prefix+token] = true
		}
	}
}

// coveredNamespace matches the public namespaces, and the inner ones that projects are known to reach into.
var coveredNamespace = regexp.MustCompile(`^(cub|thrust|cuda|cuda::std|cooperative_groups|hipcub|rocprim|` +
	`thrust::(cuda|async|mr|system|cuda_cub)|(cub|thrust|rocprim)::detail)::$`)

// algorithms matches the structs of CUB whose static functions are called by their full names.
var algorithms = regexp.MustCompile(`^(hip)?cub::Device[A-Z][a-zA-Z]+$`)

func (p *parser) declareFunction(name string, parameters [][]string) {
	p.declare(name, true)
	switch b, prefix := p.innermost(), p.namespace(); {
	case b.kind == namespaceBlock && prefix == "" && distinctive.MatchString(name):
		p.overloads[name] = append(p.overloads[name], parameterTypes(parameters))
	case b.kind == recordBlock && algorithms.MatchString(prefix+b.name) && 'A' <= name[0] && name[0] <= 'Z':
		name = prefix + b.name + "::" + name
		p.items[item{kind: api.Name, word: name}], p.words[name] = true, true
	default:
		return
	}
	p.counts[name] = append(p.counts[name], argumentCounts(parameters)...)
}

func (p *parser) declare(name string, isFunction bool) {
	prefix := p.namespace()
	switch b := p.innermost(); {
	case !clex.IsName(name) || b.kind == codeBlock:
		return
	case b.kind == recordBlock:
		b.members = append(b.members, name)
		return
	case slices.ContainsFunc(p.blocks, func(b block) bool { return b.kind == recordBlock }) && prefix != "":
		return
	case p.declared != nil:
		p.declared(prefix + name)
		return
	case prefix == "":
		p.declareGlobal(name)
		b.values = append(b.values, name)
	case coveredNamespace.MatchString(prefix) && !isInternal([]string{name}) && !strings.Contains(name, "::"):
		name = prefix + name
		p.items[item{kind: api.Name, word: name}] = true
	default:
		return
	}
	if floor, known := p.floors[name]; !known || p.floor < floor {
		p.floors[name] = p.floor
	}
	marked := slices.ContainsFunc(p.statement, marksDeprecated)
	if _, known := p.deprecated[name]; marked && !known || !marked && isFunction {
		p.deprecated[name] = marked
	}
}

var silencesDeprecation = regexp.MustCompile(`SUPPRESS|IGNORE|SILENCE|PUSH|POP`)

func marksDeprecated(token string) bool {
	return token == "deprecated" || token == "__deprecated__" ||
		strings.Contains(token, "DEPRECATED") && clex.IsName(token) && !silencesDeprecation.MatchString(token)
}

// declarator finds the name in "const T *name[3] = value" and in "struct name : base".
func declarator(words []string) (name string) {
	for _, word := range words {
		if word == "=" || word == "[" || word == ":" {
			break
		}
		if clex.IsName(word) && word != "final" && word != "class" {
			name = word
		}
	}
	return name
}

// decoration matches what takes brackets without being a function: attributes, and macros that stand for them.
var decoration = regexp.MustCompile(`^([A-Z_][A-Z0-9_]+|__\w+__|__declspec|alignas|decltype|noexcept|static_assert)$`)

// withoutDecoration drops attributes, and the parameters and arguments of templates.
func withoutDecoration(tokens []string) []string {
	var words []string
	for i := 0; i < len(tokens); i++ {
		next := ""
		if i+1 < len(tokens) {
			next = tokens[i+1]
		}
		switch token := tokens[i]; {
		case next == "(" && decoration.MatchString(token):
			i = closing(tokens, i+1, "(", ")")
		case token == "[" && next == "[":
			i = closing(tokens, i, "[", "]")
		case token == "<":
			i = closing(tokens, i, "<", ">")
		default:
			words = append(words, token)
		}
	}
	return words
}

// closing finds the end of the bracket that opens at a token. Comparisons within round brackets do not count.
func closing(tokens []string, at int, opener, closer string) int {
	for depth := 0; at < len(tokens); at++ {
		if opener == "<" && tokens[at] == "(" {
			at = closing(tokens, at, "(", ")")
			continue
		}
		depth += nesting(tokens[at], opener, closer)
		if depth <= 0 {
			break
		}
	}
	return at
}

// splitList splits tokens at their commas, up to a bracket that closes what they stand in.
func splitList(tokens []string) [][]string {
	list, depth := [][]string{nil}, 0
	for _, token := range tokens {
		depth += nesting(token, "(", ")")
		switch {
		case depth < 0:
			return list
		case depth == 0 && token == ",":
			list = append(list, nil)
		default:
			list[len(list)-1] = append(list[len(list)-1], token)
		}
	}
	return list
}

const anyCount = -1

// argumentCounts lists how many arguments a function may be given. CUDA writes a default as __dv(value).
func argumentCounts(parameters [][]string) []int {
	if len(parameters[0]) == 0 || slices.Equal(parameters[0], []string{"void"}) {
		return []int{0}
	}
	counts := []int{len(parameters)}
	for i, parameter := range parameters {
		if slices.Contains(parameter, "=") || slices.Contains(parameter, "__dv") {
			counts = append(counts, i)
		} else if slices.Contains(parameter, ".") {
			return []int{anyCount}
		}
	}
	return counts
}
