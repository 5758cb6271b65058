//! Forms of Trino's that the parser would refuse or misread, mended among the tokens.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::error::{Result, bad_input};
use super::tokens::QueryTokens;
use crate::syntax;
use crate::syntax::keyword;

/// Reads numbers as Trino does. `0x1F` is an integer, and not bytes. `0b101` and `1x` are not a
/// number with an alias.
pub(crate) fn mend_numbers(tokens: &mut QueryTokens) -> Result<()> {
    let malformed = |place| {
        bad_input(
            "this is not a number",
            "Write it in decimal, with a space before any alias.",
            Some(place),
        )
    };
    for index in 0..tokens.all.len() {
        let place = tokens.place(tokens.all[index].span);
        let next = tokens.all.get(index + 1).map(|next| &next.token);
        match (&tokens.all[index].token, next) {
            (Token::Number(..), Some(Token::Word(word))) if word.quote_style.is_none() => {
                return Err(malformed(place));
            }
            (Token::HexStringLiteral(digits), _)
                if tokens.text.get(place.start as usize) == Some(&'0') =>
            {
                let number = i64::from_str_radix(digits, 16).map_err(|_| malformed(place))?;
                tokens.all[index].token = Token::Number(number.to_string(), false);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Rewrites `VALUES 1, 2` as `VALUES (1), (2)`. The tokens must have no white space.
pub(crate) fn bracket_values(tokens: &mut Vec<TokenWithSpan>) {
    use Keyword::{ALL, DISTINCT, EXCEPT, EXPLAIN, INTERSECT, UNION, VALUES};
    let mut index = 0;
    while index < tokens.len() {
        let before = index.checked_sub(1).map(|before| &tokens[before].token);
        let starts_query = before.is_none_or(|before| {
            matches!(before, Token::LParen | Token::RParen)
                || matches!(
                    keyword(before),
                    UNION | INTERSECT | EXCEPT | ALL | DISTINCT | EXPLAIN
                )
        });
        if keyword(&tokens[index].token) == VALUES
            && starts_query
            && starts_row(tokens.get(index + 1))
        {
            let mut end = bracket_row(tokens, index + 1);
            while tokens
                .get(end)
                .is_some_and(|next| next.token == Token::Comma)
            {
                end = bracket_row(tokens, end + 1);
            }
        }
        index += 1;
    }
}

/// Whether the token after `values` can begin a row. Otherwise `values` is a column's name.
fn starts_row(token: Option<&TokenWithSpan>) -> bool {
    token.is_some_and(|spanned| match &spanned.token {
        Token::Word(word) => !matches!(
            word.keyword,
            Keyword::AS | Keyword::FROM | Keyword::IS | Keyword::IN
        ),
        Token::RParen | Token::Comma | Token::Period | Token::LBracket | Token::Eq => false,
        _ => true,
    })
}

/// Puts brackets around the row that begins at `start`, unless it has them, and returns where it
/// ends.
fn bracket_row(tokens: &mut Vec<TokenWithSpan>, start: usize) -> usize {
    use Keyword::{EXCEPT, FETCH, INTERSECT, LIMIT, OFFSET, ORDER, UNION};
    let mut depth = 0;
    let mut groups = 0;
    let mut end = start;
    while let Some(TokenWithSpan { token, .. }) = tokens.get(end) {
        let is_after_row = matches!(token, Token::Comma | Token::RParen | Token::SemiColon)
            || matches!(
                keyword(token),
                UNION | INTERSECT | EXCEPT | ORDER | LIMIT | OFFSET | FETCH
            );
        if depth == 0 && is_after_row {
            break;
        }
        groups += usize::from(depth == 0 && keyword(token) != Keyword::ROW);
        depth += syntax::nesting(token);
        end += 1;
    }
    if start == end || (groups == 1 && tokens[end - 1].token == Token::RParen) {
        return end;
    }
    tokens.insert(end, TokenWithSpan::new(Token::RParen, tokens[end - 1].span));
    tokens.insert(start, TokenWithSpan::new(Token::LParen, tokens[start].span));
    end + 2
}

/// Rewrites `trim(LEADING FROM x)` as `trim(LEADING x)`. The tokens must have no white space.
pub(crate) fn shorten_trims(tokens: &mut Vec<TokenWithSpan>) {
    use Keyword::{BOTH, FROM, LEADING, TRAILING, TRIM};
    let is_needless = |window: &[TokenWithSpan]| {
        matches!(
            [0, 2, 3].map(|index| keyword(&window[index].token)),
            [TRIM, BOTH | LEADING | TRAILING, FROM]
        )
    };
    while let Some(start) = tokens.windows(4).position(is_needless) {
        tokens.remove(start + 3);
    }
}
