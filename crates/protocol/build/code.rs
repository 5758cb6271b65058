//! The part of a Rust file that can change the wire format.

use proc_macro2::{Delimiter, Group, LexError, TokenStream, TokenTree};

/// Gives the same text for two files that differ only in comments and white space.
pub fn without_comments(source: &str) -> Result<String, LexError> {
    Ok(without_docs(source.parse()?).to_string())
}

/// The lexer drops plain comments, and turns doc comments into `#[doc = "…"]` or `#![doc = "…"]`.
fn without_docs(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) if is_doc(&group) && drop_attribute_mark(&mut kept) => {}
            TokenTree::Group(group) => {
                kept.push(Group::new(group.delimiter(), without_docs(group.stream())).into())
            }
            other => kept.push(other),
        }
    }
    kept.into_iter().collect()
}

fn is_doc(group: &Group) -> bool {
    let first = group.stream().into_iter().next();
    group.delimiter() == Delimiter::Bracket
        && matches!(first, Some(TokenTree::Ident(name)) if name == "doc")
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// Takes `#` or `#!` off the end, and says whether it was there.
fn drop_attribute_mark(tokens: &mut Vec<TokenTree>) -> bool {
    let length = match &tokens[..] {
        [.., hash, bang] if is_punct(hash, '#') && is_punct(bang, '!') => 2,
        [.., hash] if is_punct(hash, '#') => 1,
        _ => return false,
    };
    tokens.truncate(tokens.len() - length);
    true
}
