//! Documents into chapters. `__test__/audiobook.test.js` has EPUBs, from a ZIP library other than ours.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::Book;

fn titles(document: &str) -> Vec<String> {
    Book::from_document(document).chapters.into_iter().map(|chapter| chapter.title.unwrap_or("-".into())).collect()
}

#[test]
fn chapters_are_at_the_highest_level_that_has_several_headings() {
    for (document, expected) in [
        ("# A\nx\n## a\nx\n## b\nx\n# B\nx", vec!["A", "B"]),
        ("# Title\n## A\nx\n### a\nx\n### b\nx\n## B\nx", vec!["A", "B"]),
        ("# Title\nPreface.\n## A\nx\n## B\nx", vec!["Title", "A", "B"]),
        ("# Part One\n## A\nx\n## B\nx\n# Part Two\n## C\nx", vec!["A", "B", "C"]),
        ("Before.\n\n*A* b\n---\nx\n\nB\n---\nx", vec!["-", "A b", "B"]),
        ("# A *b* `c` ##\nx\n```\n# Code\n```\n# B &amp; C\nx", vec!["A b c", "B & C"]),
        (
            "CHAPTER I.\n\nChapter two is better.\n\nChapter 2: The Storm\n\nx",
            vec!["CHAPTER I.", "Chapter 2: The Storm"],
        ),
        ("<body><h2>A<br>b</h2>x<h2 hidden>No</h2><script>'<h2>No</h2>'</script><h2>\nB\n</h2>x", vec!["A b", "B"]),
        ("<body><h1><img src=a></h1><p>x</p><h2>A</h2>x<h2>B</h2>x", vec!["-", "A", "B"]),
        ("No heading.", vec!["-"]),
        ("<!-- nothing -->\n***\n", vec![]),
    ] {
        assert_eq!(titles(document), expected, "{document:?}");
    }
}

#[test]
fn the_title_is_the_stated_one_or_a_heading_above_all_others() {
    for (document, title) in [
        ("---\ntitle: 'Sea'\n---\n# Other", Some("Sea")),
        ("<html><head><TITLE>\nSea &amp; Stone</TITLE></head>", Some("Sea & Stone")),
        ("# Sea\n## A\n## B", Some("Sea")),
        ("# A\n# B", None),
    ] {
        assert_eq!(Book::from_document(document).title.as_deref(), title);
    }
}

#[test]
fn no_word_is_lost_or_repeated_whatever_stands_between_the_words() {
    const MARKUP: [&str; 22] = [
        "\n",
        "\n\n",
        "\r\n",
        "\n# ",
        "\n## ",
        "\n===\n",
        "\n---\n",
        "**",
        "é",
        "語",
        "<h1>",
        "</h1>",
        "<h2 id='a'>",
        "</h2>",
        "<p>",
        "</p>",
        "<br>",
        "<body>",
        "<a id='b'/>",
        "\n\nChapter ",
        "&amp;",
        "<break/>",
    ];
    for seed in 0..500 {
        let mut random = Pcg64::seed_from_u64(seed);
        let mut markup = || (0..3).map(|_| MARKUP[random.random_range(0..MARKUP.len())]).collect::<String>();
        let words: Vec<_> = (0..20).map(|index| format!("word{index}")).collect();
        let document: String = words.iter().map(|word| format!("{} {word} ", markup())).collect();
        let chapters = Book::from_document(&document).chapters;
        let kept = chapters.iter().flat_map(|chapter| chapter.text.split(' ')).filter(|word| word.starts_with("word"));
        assert_eq!(Vec::from_iter(kept), words, "seed {seed}");
    }
}
