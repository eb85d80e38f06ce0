//! TOML parsing with bounded memory use and bounded error messages.

use quell_dsp::MAX_CHANNELS;
use toml::Table;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::PresetError;

/// Upper bound on keys, tables and arrays. A preset with every key set has about 40.
const MAX_ENTRY_COUNT: usize = 1_024;
/// The size of the largest valid profile, plus the commas of inline tables.
const MAX_VALUE_COUNT: usize = MAX_CHANNELS * 16_384 + MAX_ENTRY_COUNT;
/// Tokens of one profile value on its own line: indent, integer part, dot, fraction, comma, space,
/// comment and newline.
const TOKENS_PER_VALUE: usize = 8;
/// Tokens allowed outside the profile, including comments and blank lines.
const MAX_OTHER_TOKEN_COUNT: usize = 65_536;
const MAX_EXCERPT_CHARS: usize = 60;

pub fn parse_table(text: &str) -> Result<Table, PresetError> {
    check_token_counts(text)?;
    text.parse().map_err(|error: toml::de::Error| {
        let offset = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        let line_index = text[..offset].matches('\n').count();
        let line_prefix = text[..offset].rsplit('\n').next().unwrap_or_default();
        PresetError::Syntax {
            column_number: line_prefix.chars().count() + 1,
            line_number: line_index + 1,
            excerpt: truncate_text(text.lines().nth(line_index).unwrap_or_default()),
            message: error.message().to_owned(),
        }
    })
}

/// The parser allocates 50 bytes or more per token before any validation. The lexer allocates
/// nothing, so it rejects a document that is too large to be a preset first.
fn check_token_counts(text: &str) -> Result<(), PresetError> {
    let (mut entry_count, mut value_count, mut token_count) = (0, 0, 0);
    for token in Source::new(text).lex() {
        token_count += 1;
        match token.kind() {
            TokenKind::Comma => value_count += 1,
            TokenKind::Equals | TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                entry_count += 1;
            }
            _ => {}
        }
    }
    let max_token_count = MAX_OTHER_TOKEN_COUNT + TOKENS_PER_VALUE * value_count;
    for (unit, count, limit) in [
        ("keys, tables and arrays", entry_count, MAX_ENTRY_COUNT),
        ("values", value_count, MAX_VALUE_COUNT),
        ("TOML tokens", token_count, max_token_count),
    ] {
        if count > limit {
            return Err(PresetError::TooManyItems { unit, count, limit });
        }
    }
    Ok(())
}

/// Shortens user text for an error message. A profile's `density` is one line of up to 4 MB.
pub fn truncate_text(text: &str) -> String {
    match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((offset, _)) => format!("{}…", &text[..offset]),
        None => text.to_owned(),
    }
}
