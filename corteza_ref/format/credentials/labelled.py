"""Credentials that a name gives away, in whatever syntax joins the two.

RE2 finds each name, and the forms below are tried right after it. A form reads a bounded stretch of text, or else a
value that is then skipped, so time stays linear.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .engines import matcher, searcher
from .escapes import Span
from .names import NAME_END, name_hides
from .values import Hide

_NEAR = 200  # How far from a name its line's start, or a sibling field, is looked for.
_FAR = 8192  # How far a closing tag is.

_QUOTE = r"""\\{0,15}+["'`]"""
_ASSIGN = rf"(?:{_QUOTE}\]?|\*\*|\](?==))?\s{{0,200}}+(?::=|=>|<-|\?=|=(?!=)|:(?!:))(?:\*\*(?= ))?"
# As R's str() prints a value, and as code spells one.
_BEFORE_QUOTE = r"\s{0,200}+(?:chr\s+|[\w\[\]|&' ]{1,30} = |(?!input|prompt|get|env|_\()\w{0,30}\(|[bfruNE@$]|!!\w+ )?"
_QUOTED = r"""(?:"((?:[^"\\\n]|\\.)++)|'((?:[^'\\\n]|\\.|'')++)|\\++"((?:[^"\\\n]|\\++[^"\\\n])++)|`([^`\n]++)`)"""
_MULTILINE = (
    r'''(?s)\s{0,200}+[bfr]?(?:"""(.+?)(?:"""|\Z)|\'\'\'(.+?)(?:\'\'\'|\Z)'''
    r"""|(?:\$\(cat )?<<[-~]?["']?(?P<end>\w{1,30})["']?\r?\n(.+?)(?:\n[ \t]*+(?P=end)\b|\Z))"""
)
_QUOTED_LINES = r"""[ \t]{0,200}+(?:"([^"\\]++(?:\\(?s:.)[^"\\]*+)*+)"|'([^']++)'|`([^`]++)`)(?=[,;]?[ \t]*+\r?$|\n)"""
# An unquoted value runs to white space or a quote, or to the `&next=` of a query or connection string.
_WORD = r"""[^\s"'=&,;](?:\\\r?\n[ \t]*+|[^\s"'&,;]|[&,;]++(?=[^\s"'&,;=]++(?!=)))*+"""
_BARE = rf"[ \t]{{0,200}}+(?i:(?:bearer|basic|digest|token|bot)[ \t]++)?({_WORD})"
_SHORT = r"""(?:[bfru]?\\{0,15}+["'`])?((?:[^\s"'`\\,;&<>|=:]++(?:=++|:(?=\w))?){1,5}+)"""
_CODE = (
    r"(?:[a-z_]{2,}+\.|[a-z]*+_|(?<= )[a-z]{3})[A-Za-z_.]*+[(\[]|(?:self|this|cls|args|config|settings|process)\.\w"
    r"|(?:Optional|Union|Callable|list|dict|tuple)\[|(?:input|prompt|getpass|getenv|env)\("
    r"""|(?:await|new|lambda) |[bfru]["']"""
)
_COUNT = r"[0-9]{1,9}(?:(?:,[0-9]{3})+|[.e]-?[0-9e-]+)?[\]}).]*"
# A bracket inside a string does not count, whether its quotes are escaped, double or single.
_BRACKET = (
    r"""(?s)(?<!\\)(?P<quote>\\++").*?(?:(?<!\\)(?P=quote)|\Z)|\\.|"(?:[^"\\]++|\\.)*+"?"""
    r"""|(?<!\w)'(?:[^'\\]++|\\.)*+'?|(?P<opener>[\[{(])|(?P<closer>[\]})])"""
)
# What stands before a line's text: indentation, and the line number or diff mark that a tool put there.
_MARGIN = r"(?: *+[0-9]++(?:[\t:|]|→)|[+-](?!-))?[ \t]*+(?:- )?"

NAME_FIELD = r"(?:name|key|field|header|variable|var|label|param|parameter|option|setting|id|type|\bk)"
VALUE_FIELD = r"(?:values?|\bval|\bv|\bdefault|\bdata)"
_END_OF_ITEM = r"[{}]|/>|\n[ \t]*+(?:- |\r?\n)|</(?:property|entry|item|param)"


class _Label(NamedTuple):
    text: bytes
    name: bytes
    before: bytes  # Its line, up to the name.
    end: int
    hide: Hide

    def follows(self, pattern: str) -> re.Match[bytes] | None:
        return matcher(pattern + r"\Z").search(self.before[-48:])

    def then(self, pattern: str) -> re.Match[bytes] | None:
        return matcher(pattern).match(self.text, self.end)

    @property
    def opens_line(self) -> bool:
        """Or opens a string, which may hold a whole file."""
        if self.before.endswith((b'"', b"'")) and not self.then(_QUOTE):
            return True
        return bool(matcher(rf"""{_MARGIN}(?:export |(?:const|let|var) )?["']?""").fullmatch(self.before))


def find_labelled(text: bytes, regions: Iterable[Span]) -> Iterator[Span]:
    """The values of the names that stand in these regions."""
    covered, names = 0, searcher(NAME_END).finditer
    for match in (match for region in regions for match in names(text, *region)):
        start, end = match.span()
        # A name well inside a hidden value has its own value in there too.
        if end + 8 < covered and not matcher(rf"{_ASSIGN}\s*+{_QUOTE}[\w./+=~-]{{12}}").match(text, end, covered + 16):
            continue
        line = text[max(0, start - _NEAR) : start].rpartition(b"\n")[2]
        before = line.rstrip(_NAME_CHARACTERS)
        name = line[len(before) :] + text[start:end]
        if (hide := name_hides(name[-64:].decode())) is None:
            continue
        label = _Label(text, name, before, end, hide)
        if end + 8 < covered:
            span = _value(label, rf"{_ASSIGN}\s*+{_QUOTE}([\w./+=~-]++)", end)
        else:
            span = next(filter(None, (form(label) for form in _FORMS)), None)
        if span:
            covered = max(covered, span[1])
            yield span


_NAME_CHARACTERS = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.-"


def _assigned(label: _Label) -> Span | None:
    """`name = value`, `"name": value` and their kin."""
    if label.name == b"accesskey" and label.then(r'="."'):
        return None  # HTML
    sign = label.then(_ASSIGN)
    return _value_at(label, sign.end()) if sign else None


def _element(label: _Label) -> Span | None:
    """`<name>value</name>`, `<entry key="name">value</entry>`, and a property list's `<key>` and `<string>`."""
    if b"<" not in label.before:
        return None
    if (tag := label.follows(r"<(\w+:)?")) and (opened := label.then(r"(?:\s[^<>]{0,400}+)?(?<!/)>")):
        start = opened.end()
        end = label.text.find(b"</" + (tag[1] or b"") + label.name, start, start + _FAR)
        if end > start:
            return (start, end) if label.hide.covers(label.text[start:end].strip()) else None
        return _value(label, r"([^\s<]{4,}+)\Z", start)
    if label.follows(rf"""(?i){NAME_FIELD}=["']"""):
        return _value(label, r"""["'][^<>]{0,200}+>([^<]{1,4096}+)(?<=\S)</""", label.end)
    return _value(label, r"</key>\s{0,200}+<(?:string|data)>([^<]++)", label.end)


def _sibling(label: _Label) -> Span | None:
    """`name: NAME` with `value: …` beside it, after or before."""
    if not label.then(rf"{_QUOTE}|[,<\r\n]|\Z| +[Vv]alue"):
        return None
    if not label.follows(rf"(?i)(?:{NAME_FIELD}(?:{_QUOTE})?\s*[:=>]|variable)\s*(?:{_QUOTE})?[\w/:-]*"):
        return None
    field = matcher(rf"(?i){VALUE_FIELD}(?:{_ASSIGN}|>)|({_END_OF_ITEM})")
    opening = label.then(r'" \{')  # Terraform's `variable "name" {`
    found = field.search(label.text, opening.end() if opening else label.end, label.end + _NEAR)
    if not found or found[1]:
        found = [None, *field.finditer(label.text, max(0, label.end - 2 * _NEAR), label.end)][-1]
    if not found or found[1]:
        return None
    if found[0].endswith(b">") and not found[0].endswith(b"=>"):
        return _value(label, r"([^<]++)", found.end())
    line = label.text[max(0, found.start() - _NEAR) : found.start()].rpartition(b"\n")[2]
    return _value_at(label._replace(before=line), found.end())


def _pair(label: _Label) -> Span | None:
    """`("name", "value")`, `["--flag", "value"]` and `setName("value")`."""
    if comma := label.then(rf"{_QUOTE}\s{{0,200}}+,\s{{0,200}}+[bu]?(?!{_QUOTE}-)"):
        certain = label.name.startswith(b"-") or label.follows(r"""(?:[\[(]|[\])],)\s*[\[(]b?["']""")
        value = rf"{_QUOTED}(?!{_QUOTE}\s*+:)"
        return _value(label, value, comma.end(), Hide.ANY if certain else Hide.UNLESS_WORDS)
    return _value(label, rf"\({_QUOTED}", label.end, Hide.UNLESS_WORDS)


def _spaced(label: _Label) -> Span | None:
    """`--flag value`, `ENV NAME value`, a row of a table, and "the password is …"."""
    gap = label.then(r"[ \t]{1,200}+(?:\\\r?\n[ \t]{0,200}+|(?:\||is:?|was|to)[ \t]{1,200}+)?(?![-=<|])")
    if not gap:
        return None
    if label.hide is Hide.IF_RANDOM:
        return _value(label, _SHORT, gap.end())
    joined = gap[0].strip(b" \t\\\r\n")
    if (label.name.startswith(b"-") and not joined) or label.before.endswith((b"ENV ", b"setenv ", b"setx ")):
        return _value(label, rf"""{_QUOTED}|([^\s"']++)""", gap.end())
    stated = (
        (b"pass" in label.name.lower() and (joined or label.text[gap.end() : gap.end() + 1] in b"\"'"))
        or label.follows(r"set(?: -\w+)? +\S*")
        or (label.then(r"[ \t]++[^\s;]{1,200}+\r?(?m:$)") and label.opens_line)
    )
    return _value(label, _SHORT, gap.end(), Hide.UNLESS_WORDS if stated else Hide.IF_RANDOM)


_FORMS: tuple[Callable[[_Label], Span | None], ...] = (_assigned, _element, _sibling, _pair, _spaced)


def _value(label: _Label, pattern: str, at: int, hide: Hide = Hide.ANY) -> Span | None:
    """The last group that matched, if it is a credential."""
    match = matcher(pattern).match(label.text, at)
    if match and match.lastindex and max(hide, label.hide).covers(match[match.lastindex]):
        return match.span(match.lastindex)
    return None


def _value_at(label: _Label, at: int) -> Span | None:
    text = label.text
    if label.hide is not Hide.ANY:
        return _value(label, rf"(?:[ \t]*+[|>][+-]?\r?\n)?\s{{0,200}}+{_SHORT}", at)
    if header := matcher(r"[ \t]{0,200}+(?:!!?\w++ )?([|>][0-9+-]{0,2})?[ \t]*+(?:#.{0,200}+)?\r?\n").match(text, at):
        opens_bracket = matcher(r"""\s{0,200}+[\[{"']""").match(text, at)
        if header[1] or (label.opens_line and not opens_bracket):
            return _indented_block(label, header.end())
    if bracket := matcher(r"""\s{0,200}+(?=\[(?!REDACTED)|\{|\(\s{0,200}+["'])""").match(text, at):
        return bracket.end(), _container_end(text, bracket.end())
    if matcher(r"""[ \t]*+["'](?:[),;]++(?:\s|\Z)|\s[+%,]\s)""").match(text, at) and _is_in_string(label):
        return None  # A prompt such as input("Password: ").
    return (
        _value(label, _MULTILINE, at)
        or (_value(label, f"(?m){_QUOTED_LINES}", at) if label.opens_line else None)
        or _value(label, _BEFORE_QUOTE + _QUOTED, at)
        or _unquoted(label, at)
    )


def _is_in_string(label: _Label) -> bool:
    return not label.then(_QUOTE) and bool(label.before.count(b'"') % 2 or label.before.count(b"'") % 2)


def _unquoted(label: _Label, at: int) -> Span | None:
    text = label.text
    if matcher(rf"[ \t]{{0,200}}+(?:{_CODE})").match(text, at, at + _NEAR) or not (span := _value(label, _BARE, at)):
        return None
    value = text[span[0] : span[1]]
    if label.name.lower().endswith((b"token", b"key")) and matcher(_COUNT).fullmatch(value):
        return None
    if value.rstrip(b")") == label.name and matcher("[,)]").search(text, span[1] - 1, span[1] + 1):
        return None  # f(token=token)
    if b"pass" in label.name.lower() and label.opens_line and text[at : at + 1] == b" ":
        # In YAML and INI files a password may hold spaces.
        rest = matcher(r"(?: [^\s#=:]++(?!\S)){1,30}+(?=[ \t]*+(?:#|\r?\n|\Z))").match(text, span[1])
        return span[0], rest.end() if rest else span[1]
    return span


def _indented_block(label: _Label, start: int) -> Span | None:
    """The lines from `start` that are indented more than the label's."""
    margin = matcher(_MARGIN).match(label.before)
    depth, span = margin.end() if margin else 0, None
    for line in matcher(rf"{_MARGIN}([^\r\n]*+)\r?\n?").finditer(label.text, start):
        if line[1]:
            if line.start(1) - line.start() <= depth:
                break
            span = (span[0] if span else line.start(1), line.end(1))
    return span


def _container_end(text: bytes, start: int) -> int:
    depth = 0
    for match in matcher(_BRACKET).finditer(text, start):
        depth += bool(match["opener"]) - bool(match["closer"])
        if not depth:
            return match.end()
    return len(text)
