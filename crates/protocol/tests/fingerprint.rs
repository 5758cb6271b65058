//! Which edits make a page refuse a worker that was built before them.

#[path = "../build/code.rs"]
mod code;

use code::without_comments;

const MESSAGE: &str =
    r#"wire! { pub struct Ask { id: u32, url: String } } const SITE: &str = "http://a";"#;

#[test]
fn comments_and_layout_leave_the_fingerprint() {
    let commented = r#"
        //! Of the module.
        wire! {
            /// Of the message.
            pub struct Ask {
                /** Of a field. */
                id: u32, // Beside it.
                /* Before one. */ url: String
            }
        }
        const SITE: &str = "http://a";
    "#;
    assert_eq!(
        without_comments(commented).unwrap(),
        without_comments(MESSAGE).unwrap()
    );
}

#[test]
fn the_docs_of_a_question_and_its_fields_leave_the_fingerprint() {
    let bare = "questions! { EndRun { run: u32, } -> (); }";
    let documented = "questions! {
        /// Stops a run.
        EndRun {
            /// The run to stop.
            run: u32,
        } -> ();
    }";
    assert_eq!(
        without_comments(documented).unwrap(),
        without_comments(bare).unwrap()
    );
}

#[test]
fn any_edit_to_the_code_changes_it() {
    let edits = [
        ("u32", "u64"),
        ("id: u32, url: String", "url: String, id: u32"),
        ("url:", "#[serde(skip)] url:"),
        ("//a", "//b"),
    ];
    for (old, new) in edits {
        assert_ne!(
            without_comments(&MESSAGE.replace(old, new)).unwrap(),
            without_comments(MESSAGE).unwrap(),
            "{new}"
        );
    }
}
