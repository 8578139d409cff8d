//! Finds a table's header among its first lines, and with it the separator.

use super::Problem;
use super::cells::{self, Cells};
use super::columns::{Claim, Columns};
use super::options::FileOptions;
use super::text::leading_lines;
use crate::domain::event::excerpt;
use crate::input::field::Field;

const SEPARATORS: [(u8, &str); 4] =
    [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b'|', "bars")];

pub struct Header {
    pub separator: u8,
    /// Every column's name, up to the last that has one.
    pub names: Vec<String>,
    /// The columns that are read, by position.
    pub fields: Vec<(usize, Field)>,
    /// Where the rows start in the text.
    pub end: usize,
    /// A column that has as good a claim to a field as the one that was taken.
    rival: Option<(usize, Field)>,
}

impl Header {
    /// The first of the leading lines that names an id and another field, or else the nearest miss.
    ///
    /// Titles, export details and Excel's `sep=` line name neither, so they need no rules.
    pub fn find(text: &str, options: &FileOptions) -> Option<Self> {
        let columns = Columns::new(&options.columns);
        let candidates = leading_lines(text).flat_map(|(start, _)| {
            SEPARATORS.map(|(separator, _)| Self::at(text, start, separator, &columns))
        });
        let fitness = |header: &Self| match header.fields.len() {
            2.. if header.has(Field::UserId) || header.has(Field::AnonymousId) => usize::MAX,
            fields => fields,
        };
        candidates.flatten().min_by_key(|header| std::cmp::Reverse(fitness(header)))
    }

    fn at(text: &str, start: usize, separator: u8, columns: &Columns) -> Option<Self> {
        let mut cells = Cells::new();
        let (split, length) = cells::split(&text[start..], separator, &mut cells);
        split.ok()?;
        cells.truncate(1 + cells.iter().rposition(|name| !name.is_empty())?);

        let claim = |(column, name): (usize, &_)| Some((column, columns.field_of(name)?));
        let claims: Vec<(usize, (Field, Claim))> =
            cells.iter().map(AsRef::as_ref).enumerate().filter_map(claim).collect();
        let (mut fields, mut rival) = (Vec::new(), None);
        for field in Field::ALL {
            let of_field = || claims.iter().filter(|(_, (claimed, _))| *claimed == field);
            let best = of_field().map(|(_, claim)| *claim).max_by_key(|(_, claim)| *claim);
            let mut surest = of_field().filter(|(_, claim)| Some(*claim) == best);
            fields.extend(surest.next().map(|(column, _)| (*column, field)));
            rival = rival.or(surest.next().map(|(column, _)| (*column, field)));
        }
        let names = || cells.iter().map(|name| name.to_string()).collect();
        (!fields.is_empty()).then(|| Self {
            separator,
            names: names(),
            fields,
            end: start + length,
            rival,
        })
    }

    pub fn column(&self, field: Field) -> Option<usize> {
        self.fields.iter().find(|(_, found)| *found == field).map(|(column, _)| *column)
    }

    pub fn has(&self, field: Field) -> bool {
        self.column(field).is_some()
    }

    /// Fails if a field is in doubt, or if the caller found one `missing`.
    pub fn check(&self, missing: Option<&'static str>) -> Result<(), Problem> {
        if let Some((column, field)) = self.rival {
            let name = excerpt(&self.names[column]);
            return Err(Problem::TwoColumns { field: field.name(), name });
        }
        let names = || listed(self.names.iter());
        missing.map_or(Ok(()), |field| Err(Problem::MissingColumn { field, names: names() }))
    }

    /// The first `--column` that names none of these columns.
    pub fn unmet_flag(&self, options: &FileOptions) -> Option<Problem> {
        let columns = Columns::new(&options.columns);
        let claims: Vec<_> = self.names.iter().filter_map(|name| columns.field_of(name)).collect();
        let unmet = |(field, _): &&(Field, String)| !claims.contains(&(*field, Claim::Flag));
        let (_, name) = options.columns.iter().find(unmet)?;
        Some(Problem::NoSuchColumn { name: excerpt(name), names: listed(self.names.iter()) })
    }

    /// What was understood, for `kehai check`.
    pub fn describe(&self) -> Vec<String> {
        let separator = SEPARATORS.iter().filter(|(byte, _)| *byte == self.separator);
        let mut lines: Vec<_> = separator.map(|(_, name)| format!("separator: {name}")).collect();
        let read = self.fields.iter().map(|&(column, field)| match self.names[column].as_str() {
            name if name == field.name() => name.to_owned(),
            name => format!("{} from {}", field.name(), excerpt(name)),
        });
        lines.push(format!("columns read: {}", read.collect::<Vec<_>>().join(", ")));
        let unread = |(column, name): &(usize, &String)| {
            !name.is_empty() && self.fields.iter().all(|(read, _)| read != column)
        };
        let ignored = listed(self.names.iter().enumerate().filter(unread).map(|(_, name)| name));
        if !ignored.is_empty() {
            lines.push(format!("columns ignored: {ignored}"));
        }
        lines
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    const MOST: usize = 40;
    let shown =
        |(index, name): (_, &String)| if index < MOST { excerpt(name) } else { "…".into() };
    names.take(MOST + 1).enumerate().map(shown).collect::<Vec<_>>().join(", ")
}
