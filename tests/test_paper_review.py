import pytest
from support.pdfs import write_pdf

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.reviewing.paper import read_paper, review_paper

TEXT = "Moss grows on the north side of walls, and we weighed it there every week.\n" * 4
BODY = ("1 Introduction and Aims\nMoss grows.", "2 Methods\nWe used scales.", "3 Results and Discussion\nIt grew.")


@pytest.fixture
def review(tmp_path):
    return lambda *pages: review_paper(read_paper(write_pdf(tmp_path / "p.pdf", *pages)))


@pytest.mark.parametrize("after_label", [": ", "\n"])
def test_a_structured_abstract_is_quoted_and_not_taken_for_the_sections(review, after_label):
    parts = [
        "Background: Moss is common.",
        "Methods: We weighed it.",
        "Results: It grew.",
        "Conclusions: It likes rain.",
    ]
    abstract = "\n".join(parts).replace(": ", after_label)
    found = review(f"Moss in towns\nAbstract\n{abstract}", *BODY)
    assert "Abstract (p. 1), Introduction and Aims (p. 2), Methods (p. 3), Results and Discussion (p. 4)." in found
    assert f"> {' '.join(abstract.split())}\n" in found


@pytest.mark.parametrize(
    ("pages", "sections"),
    [
        (
            ["# Experimental results", "# Patients and methods"],
            "Experimental results (p. 1), Patients and methods (p. 2)",
        ),
        (["# Introduction\n## Experimental design", "# Results"], "Introduction (p. 1), Results (p. 2)"),
        (["# Introduction\nMethod\nResults", "# Discussion"], "Introduction (p. 1), Discussion (p. 2)"),
        (["# I. INTRODUCTION", "# II. WALLS\n# III. RESULTS"], "Introduction (p. 1), Walls (p. 2), Results (p. 2)"),
        (["# 1 Introduction\n2 Walls are tall", "# 2 Moss"], "Introduction (p. 1), Moss (p. 2)"),
        (["# 1 Introduction", "# 2 MOSS"], "Introduction (p. 1), Moss (p. 2)"),
        (["# 1 Results for\n# Moss on Northern Walls"], "Results for Moss on Northern Walls (p. 1)"),
        (["# Conclusions and\n# Future Work"], "Conclusions and Future Work (p. 1)"),
        (["## 1. Introduction. Moss is", "## 2. Walls. They are"], "Introduction (p. 1), Walls (p. 2)"),
    ],
)
def test_sections_are_told_from_lesser_headings_by_their_type(review, pages, sections):
    assert f"Sections include: {sections}." in review(*(f"{page}\n{TEXT}" for page in pages))


@pytest.mark.parametrize("numbered", ["{number} {line}", "{line} {number}"])
def test_the_line_numbers_of_a_manuscript_are_left_out(review, numbered):
    lines = f"Abstract\nWe weighed moss.\nIntroduction\n{TEXT}Methods\n{TEXT}".splitlines()
    found = review("\n".join(numbered.format(number=n, line=line) for n, line in enumerate(lines, 101)))
    assert "Abstract (p. 1), Introduction (p. 1), Methods (p. 1).\n\n> We weighed moss.\n" in found


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("It has a 95% confi-\ndence\ninterval of 3 to 5.", "Uncertainty: `confidence interval` (p. 1)"),
        ("The mean was 4 (SD 1).", "Uncertainty: `SD 1`"),
        ("One limi-\ntation is the site.", "Limitations: `One limitation`"),
        ("Data are avail-\nable on request.", "Data or code: `Data are available on request`"),
        ("Data, Materials, and Software Availability. See the archive.", "Data or code: `Software Availability`"),
        ("This work was supported by a grant of the Moss Society.", "Funding: `work was supported by`"),
        ("Funding: none.", "Funding: `Funding`"),
        ("The authors declare no competing\ninterests.", "Competing interests: `declare no competing interests`"),
    ],
)
def test_a_statement_is_found_across_hyphens_and_lines(review, text, statement):
    assert statement in review(text)


@pytest.mark.parametrize(
    "text",
    [
        "This study is supported by earlier results.",
        "Schools are funded by a tax.",
        "It logs to standard error.",
        "Model SD 2 fits best.",
        "More in the Limitations section.",
    ],
)
def test_the_same_words_in_another_sense_are_no_statement(review, text):
    assert "Where it speaks of" not in review(text)


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("It works (p =\n0.000).", "cannot be 0: `p = 0.000` (p. 1)"),
        ("It works (P = .048).", "threshold: `P = .048`"),
        ("It works (p = 0.001, n = 8).", "subgroups: `n = 8`"),
        ("It works (p = 0.001).\n" * 10, "names no usual correction"),
        ("See Figure ?? for more.", "Broken cross-references: `Figure ??`"),
        ("See Figure 1.\nFigure 1: Tea.\nFigure 2: Milk.", "not referred to by number: Figure 2."),
    ],
)
def test_what_a_paper_review_finds(review, text, finding):
    assert finding in review(text)


@pytest.mark.parametrize(
    "text",
    [
        "A paper may have none of the usual headings or statements.",
        "A coin with p = 0.0 is tossed in n = 3 dimensions.",
        "It works (p = 0.001, n = 12,000), at the level of p = 0.050.",
        "It works (p = 0.001).\n" * 10 + "We used Bon-\nferroni's method.",
        "See Figs. 1-3, and Tables 1 and\n2.\nFigure 2: Tea.\nTable 2. Milk.",
        "The caption of Figure 2 is part of its picture, unlike Figure 1.\nFigure 1: Tea.",
    ],
)
def test_sound_text_gets_no_finding(review, text):
    assert "Nothing stands out." in review(text)


def test_nothing_is_called_missing_when_a_page_cannot_be_read(review):
    found = review("Figure 1: Tea.\n" + "It works (p = 0.001).\n" * 10, "")
    assert "No text can be read on p. 2." in found
    assert "No finding in the pages that have text." in found


def test_a_split_word_keeps_its_hyphen_only_if_it_has_one_elsewhere(review):
    found = review("Abstract\nWe ran a real-\ntime experi-\nment on moss.\nKeywords: real-time")
    assert "> We ran a real-time experiment on moss.\n" in found


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: write_pdf(path, ""), "OCR"),
        (lambda path: write_pdf(path, TEXT, password="moss"), "needs no password"),
        (lambda path: path.write_text("plain text"), "as a PDF"),
        (lambda path: None, "No such file"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, write, cause):
    write(tmp_path / "p.pdf")
    with pytest.raises(UnreadableFile, match=cause):
        read_paper(str(tmp_path / "p.pdf"))


def test_a_pdf_that_only_forbids_editing_is_read(tmp_path):
    assert "Moss grows" in read_paper(write_pdf(tmp_path / "p.pdf", TEXT, password="")).text
