//! The flags of every command that reads files.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use super::calendar;
use crate::input::field::Field;

/// Set on each flag, since a heading for the struct would take in the flags that follow it.
const HEADING: &str = "Reading files";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct FileOptions {
    /// Read FIELD from the column or JSON key NAME. May be repeated
    #[arg(help_heading = HEADING)]
    #[arg(long = "column", value_name = "FIELD=NAME", value_parser = column)]
    pub columns: Vec<(Field, String)>,
    /// The encoding of files with no byte-order mark, such as shift_jis [default: utf-8]
    #[arg(help_heading = HEADING)]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// The zone of times that name none, such as Asia/Tokyo or +09:00 [default: UTC]
    #[arg(help_heading = HEADING)]
    #[arg(long, value_name = "ZONE", value_parser = zone, allow_hyphen_values = true)]
    pub timezone: Option<TimeZone>,
    /// How to read a date such as 01/02/2027
    #[arg(help_heading = HEADING)]
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The user id in access logs: a cookie's name, or a field's number after the user agent
    #[arg(help_heading = HEADING)]
    #[arg(long, value_name = "NAME")]
    pub cookie: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

fn column(text: &str) -> Result<(Field, String), String> {
    let (field, name) = text
        .split_once('=')
        .filter(|(_, name)| !name.trim().is_empty())
        .ok_or("write it as FIELD=NAME, such as user_id=visitor")?;
    // A queries file calls its time `at`.
    let field = Field::named(if field == "at" { "timestamp" } else { field }).ok_or_else(|| {
        format!("{field:?} is not a field; name one of {}", Field::ALL.map(Field::name).join(", "))
    })?;
    Ok((field, name.to_owned()))
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    // Windows and Python know these by names that the web's list of labels lacks.
    let label = match name.to_ascii_lowercase().as_str() {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "latin-1" => "latin1",
        "utf-8-sig" => "utf-8",
        _ => name,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("name an encoding such as utf-8, utf-16le, shift_jis, euc-jp, gbk or windows-1252")
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    calendar::offset(name).map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok()).ok_or(
        "name a zone of the system's database, such as Asia/Tokyo, or an offset such as +09:00",
    )
}
