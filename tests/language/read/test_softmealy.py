import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.errors import ScriptError
from wndl_scrapy.extract.rule import ReadOptions, TagFilter
from wndl_scrapy.extract.softmealy.model import (
    GB,
    RB,
    RE,
    AttributeTest,
    Context,
    FieldOptions,
    Move,
    State,
    StateRole,
    TokenPattern,
    Transducer,
)
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.extract.softmealy.tokens import TokenKind
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.page import Page

GOOD = "R(GB,RB)::;\nL(RB,a):Ptag(<b>);\nR(a,RE):Html(_);\n"
RICH = r"""# Every kind of line.
Field("a b"):KeepAll, Required; Field(c):Attr(href) Many Edge;
R(GB,RB):Big5(_)Punc(;)Punc())Ptag(<!-- x; y) -->);
L(@,"a b"):Ptag(<td class="p q" id^=x nowrap>)Text(_)*Text(Our \(price\):)Spc(2+);
L(@,"a b"):NL(_); R(@,"a b"):Punc(\_)Text(\u{200b});
R("a b",@x.1):Ttag(</td>); L(@x.1,c)::; R(c,RE):Block(_); R(RE,GE):End(_);
"""


def load(text):
    return load_rule(Source("r.txt", text))


def problems(text):
    with pytest.raises(ScriptError) as caught:
        load(text)
    return [str(problem) for problem in caught.value.problems]


def test_fields_are_declared_in_order_with_their_lines():
    declared = [(f.name, f.place.line, f.is_many, f.is_edge) for f in load(RICH).fields]
    assert declared == [("a b", 2, False, False), ("c", 2, True, True)]


def test_printing_gives_the_same_rule():
    transducer = load(RICH).transducer
    assert load(rule_text(transducer)).transducer == transducer


def test_alternatives_pair_up_and_a_single_line_is_shared():
    text = "R(GB,RB)::; L(RB,a):Num(1); L(RB,a):Num(2); R(RB,a):Num(3); R(RB,a):Num(4);"
    moves = load(text + "L(a,RE):Num(5); R(a,RE):Num(6); R(a,RE):Num(7);").transducer.moves
    assert ["".join(p.literal for side in m.context for p in side) for m in moves] == [
        "",
        "13",
        "24",
        "56",
        "57",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("L(a,RE):Ptga(_);", "Ptga is no token class; did you mean Ptag?"),
        ("L(a,RE):Num(_)", "the line does not end; put ; after it"),
        ("L(a,RE):Num(x);", "Num(x) can never match; write Text(x)"),
        ("L(a,RE):Ptag(</b>);", "can never match; write Ttag(</b>)"),
        ("L(a,RE):Ptag(b);", "holds no tag"),
        ("L(a,RE):Ttag(</b id=x>);", "gives attributes to a closing tag"),
        ("L(a,RE):Spc(x);", "has no count"),
        ("L(a,RE):NL(_)+;", "cannot repeat"),
        ("L(a,RE):Block(p);", "takes no literal"),
        ("L(a,RE):Text( );", "holds only white space"),
        (r"L(a,RE):Punc(\);", "has no whole argument"),
        (r"L(a,RE):Text(\u{ffffff});", "is no character"),
        ("L(a,RE):" + "Num(_)" * 101 + ";", "longer than 100 tokens"),
        ("L(a,RE):Text(" + "a" * 2001 + ");", "longer than 2000 characters"),
        ("L(a RE):Num(_);", "is no line of SoftMealy text"),
        ("Field(a):NoTags;", "did you mean NoTag?"),
        ("Field(a):Attr;", "write Attr(href)"),
        ("Field(a):NoTag KeepAll;", "is read in two ways"),
        ("Field(a):; Field(a):;", "has two Field lines"),
        ("Field(b):NoTag;", "no move leads from GB to b"),
        ("L(a,@a)::;", "no move leaves @a"),
        ("L(a,GB)::;", "no move can enter GB"),
        ("L(a,@)::;", "no move can enter @"),
        ("L(a,RE)::; L(a,RE)::; L(a,RE)::; R(a,RE)::;", "has 3 L lines and 2 R lines"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, message):
    (problem,) = problems(GOOD + line)
    assert problem.startswith("r.txt:4: ")
    assert message in problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R(GB,RB)::; R(RB,RE)::;", "the rule has no field"),
        ("R(RB,a)::; R(a,RE)::;", "no move leaves GB"),
        ("R(GB,a)::; R(a,@a)::; R(@a,a)::;", "no record can end"),
        ("R(GB,RB)::;\n" * 1001, "more than 1000 lines"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(text, message):
    (problem,) = problems(text)
    assert message in problem


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_all_mistakes_come_at_once_on_their_lines_of_a_script(line_end):
    lines = ["<ExtractRule>", "<![CDATA[", "R(GB,RB):Foo(_);", "L(RB,a):Ptag(<!-- a", "b -->)", "  Num(x);"]
    lines += ["R(a,RE):Num(_)", "L(a,RE):Spc(0);", "]]></ExtractRule>"]
    assert [problem.split(":")[1] for problem in problems(line_end.join(lines))] == ["3", "6", "7", "8"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, encoding):
    text = GOOD.replace("Ptag(<b>)", "ptag(<B>)Big5(價)").replace("\n", "\r\n")
    (tmp_path / "r.txt").write_bytes(text.encode(encoding))
    left = load_rule(tmp_path / "r.txt").transducer.moves[1].context.left
    assert left == (TokenPattern(TokenKind.OPENING, "b"), TokenPattern(TokenKind.CHINESE, "價"))


anything = st.text(st.characters() | st.sampled_from('"\\();:_]>@#\n'), min_size=1, max_size=8)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    name=anything | st.sampled_from(["GB", "RE", "]]>"]), literal=anything.filter(str.split), value=anything
)
def test_any_name_and_literal_survive_printing_even_inside_cdata(name, literal, value):
    field = State(StateRole.FIELD, name)
    tag = TokenPattern(TokenKind.OPENING, "a", (AttributeTest("title", value),))
    moves = (
        Move(GB, RB),
        Move(RB, field, Context((tag,), (TokenPattern(TokenKind.TEXT, literal),))),
        Move(field, RE),
    )
    transducer = Transducer((FieldOptions(name, TagFilter.NO_TAG),), moves)
    text = rule_text(transducer)
    assert load(text).transducer == transducer
    assert load(f"<ExtractRule><![CDATA[{text}]]></ExtractRule>").transducer == transducer


def test_damaged_text_is_reported_or_runs_and_prints():
    chance = random.Random(7)
    page = Page("http://site.example/", "台;) <td class='p q'>a\n_ 1<b>x</b></td><br>".encode())
    scraps = [*'();:,@"\\_<>#*+ \n\0=^/', "RB", "GE", "L(", "<!--", "\\u{", "Num(_)", "]]>"]
    loaded = 0
    for _ in range(1500):
        text = chance.choice([GOOD, RICH])
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(["", *scraps]) + text[at + chance.choice([0, 0, 1, 9]) :]
        try:
            rule = load(text)
        except ScriptError as error:
            assert error.problems, text
            assert all(1 <= p.place.line <= text.count("\n") + 1 and p.remedy for p in error.problems), text
            continue
        loaded += 1
        assert all(
            len(found.values) == len(rule.fields)
            for found in rule.read(page, ReadOptions(with_locations=True))
        )
        assert load(rule_text(rule.transducer)).transducer == rule.transducer, text
    assert loaded > 50
