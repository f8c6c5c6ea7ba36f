#![no_main]

use breeze_book::Book;

libfuzzer_sys::fuzz_target!(|document: &str| {
    for chapter in Book::from_document(document).chapters {
        assert!(document.contains(chapter.text.strip_prefix("<body>").unwrap_or(&chapter.text)));
    }
});
