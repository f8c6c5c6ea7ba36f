//! Web pages and e-books, and what else a reader does not see.

use super::{check, warnings};

#[test]
fn what_a_reader_does_not_see_is_not_spoken() {
    for hidden in [
        "<think>\nLet me see. <b>Hm</b>.\n\nYes.\n</think>",
        "<thinking>Hm.</thinking>",
        "<!-- draft <p> -->",
        "<style type=\"text/css\">p > a { color: red }</style>",
        "<SCRIPT>if (a<b) alert('</p>')</SCRIPT>",
        "<head><title>Tab</title><meta charset=utf-8></head>",
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>",
        "<span hidden>No <span>not</span> this</span>",
        "<span style=\"display: none\">No</span>",
        "<svg viewBox=\"0 0 1 1\"><text>Logo</text></svg>",
        "<del>old</del>",
        "<s>old</s>",
        "~~old~~",
        "<sup class=\"reference\"><a href=\"#n\">[1]</a></sup>",
        "<a epub:type=\"noteref\" href=\"#n\">3</a>",
        "<img src=\"a.png\" alt=\"\">",
        &format!("<img src=\"data:image/png;base64,{}\" width=\"2\">", "AbC/".repeat(700)),
        &format!("![](data:image/png;base64,{})", "AbC/".repeat(700)),
    ] {
        let text = format!("It is {hidden} fine.");
        check(&[(&text, "It is fine.")]);
        assert_eq!(warnings(&text), [""; 0]);
    }
    check(&[
        ("Now ~~$50~~ $30.", "Now thirty dollars."),
        ("[![Build](https://a.com/b.svg)](https://a.com/c) passes.", "Build passes."),
        ("See [the map][map].\n\n[map]: https://a.com/m \"Map\"", "See the map."),
        ("---\ntitle: Draft\ntags: [a]\n---\nHello.", "Hello."),
    ]);
}

#[test]
fn an_element_that_hides_the_rest_of_the_text_warns() {
    assert_eq!(warnings("Hi. <think>Hm"), ["skipped the rest of the text, as <think> is never closed"]);
    assert!(warnings("Hi <!-- there")[0].contains("-->"));
    check(&[("Add a <script> tag to it.", "Add a script tag to it.")]);
}

#[test]
fn every_entity_is_known() {
    check(&[
        ("&pound;5 or &euro;6", "Five pounds or six euros."),
        ("Caf&eacute; cr&#232;me &#x2014; na&iuml;ve&hellip;", "Café crème — naïve..."),
        ("&ldquo;It&rsquo;s &frac12;&rdquo; &amp; it&#146;s&nbsp;so", "\"It's one half\" and it's so."),
        ("2 &times; 3 &lt; 7&nbsp AT&T", "Two times three less than seven AT and T."),
        ("&lt;script&gt;Hi", "script Hi."),
    ]);
}

const CHAPTER: &str = r##"<?xml version='1.0' encoding='utf-8'?>
<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN"
  "http://www.w3.org/TR/xhtml11/DTD/xhtml11.dtd">
<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="en">
<head>
  <title>The House</title>
  <link href="0.css" rel="stylesheet" type="text/css"/>
</head>
<body class="x-ebook">
<section epub:type="chapter" id="one">
<h2><a id="c1"/>CHAPTER
  II<br/>The Door</h2>
<p class="first"><span class="dropcap">T</span>he door
Stood open <span class="pagenum">[12]</span>for

- nobody's sake, said <abbr>Mr.</abbr> O'Neil.</p><p title="it's > 1">He paid 10<sup>3</sup> on the 1<sup>st</sup>.<sup>4</sup></p>
<ul><li>Salt<li>Rope</ul>
<table><tr><th>Day</th><th>Miles</th></tr>
<tr><td>One</td>
<td>12</td></tr></table>
</section>
</body></html>"##;

#[test]
fn a_page_is_read_by_its_blocks_and_not_by_the_lines_of_its_source() {
    let expected = "CHAPTER two.|The Door.|The door Stood open for - nobody's sake, said Mister O'Neil.|\
        He paid ten cubed on the first.|Salt.|Rope.|Day, Miles.|One, twelve.";
    check(&[
        (CHAPTER, expected),
        (&CHAPTER.replace('\n', "\r\n"), expected),
        ("<p>Short\nLines\nFlow</p><div>One</div><div>Two</div>", "Short Lines Flow.|One.|Two."),
        ("<ol start=3><li>Mix<ul><li>well</ul><li><p>Bake.<b>Now</b>.</ol>", "Three, Mix.|well.|Four, Bake.|Now."),
        ("<html><head><title>Tab</title><body>Text", "Text."),
    ]);
    assert_eq!(warnings(CHAPTER), [""; 0]);
}

#[test]
fn angle_brackets_in_prose_are_no_tags() {
    check(&[
        ("Use List<String> here.", "Use List String here."),
        ("Put <username> there.", "Put username there."),
        ("Mail <ada@example.com> now.", "Mail ada at example dot com now."),
    ]);
}
