//! The text of errors and warnings. Options are kept apart from the words around them, so that the command can write
//! `--min-confidence` where Python writes `min_confidence=`.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

/// Builds a [`Message`] as `format!` builds a string.
///
/// Named arguments, such as `{name}`, are plain text. Each `{}` takes a mention of an option, another message or a
/// string: `message!("{name} is too small; lower {}", option("window"))`.
macro_rules! message {
    ($template:literal $(, $part:expr)* $(,)?) => {{
        let builder = $crate::message::Builder::default();
        builder.write(format_args!($template $(, builder.slot($part))*));
        builder.finish()
    }};
}
pub(crate) use message;

/// Mentions the option whose field or argument has this name.
pub(crate) fn option(name: &'static str) -> Mention {
    Mention { name, value: None }
}

/// An option that a message refers to. By default it is displayed with the name of its field in the Rust API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// The name of the field or argument, such as `min_confidence`.
    pub name: &'static str,
    /// The value that the message quotes or suggests, if any.
    pub value: Option<Setting>,
}

/// The value in a [`Mention`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    /// A switch that is turned on.
    On,
    /// A value as a user would type it, such as `native` or `0.5`.
    Text(String),
}

impl Mention {
    /// The same option with a value.
    pub(crate) fn set_to(self, value: impl Display) -> Self {
        Self { value: Some(Setting::Text(value.to_string())), ..self }
    }

    /// The same option as a switch that is turned on.
    pub(crate) fn on(self) -> Self {
        Self { value: Some(Setting::On), ..self }
    }
}

impl Display for Mention {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            None => write!(formatter, "`{}`", self.name),
            Some(Setting::On) => write!(formatter, "`{}: true`", self.name),
            Some(Setting::Text(text)) => write!(formatter, "`{}: {text}`", self.name),
        }
    }
}

/// A sentence for the user, which may mention options. By default they are displayed with their names in the Rust API.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Option(Mention),
}

impl Message {
    /// The options that it mentions, in order.
    pub fn options(&self) -> impl Iterator<Item = &Mention> {
        self.0.iter().filter_map(|part| if let Part::Option(mention) = part { Some(mention) } else { None })
    }

    /// Its text, with each option written by `spell`.
    pub fn spelled(&self, spell: impl Fn(&Mention) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Option(mention) => spell(mention),
        };
        self.0.iter().map(text).collect()
    }
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.spelled(Mention::to_string))
    }
}

impl std::error::Error for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Self> for Message {
    fn from(message: &Self) -> Self {
        message.clone()
    }
}

impl From<Mention> for Message {
    fn from(mention: Mention) -> Self {
        Self(vec![Part::Option(mention)])
    }
}

/// Collects what `message!` formats. Text arrives through [`Write`], and a slot adds its parts when it is displayed.
#[derive(Default)]
pub(crate) struct Builder(RefCell<Message>);

impl Builder {
    pub fn slot(&self, content: impl Into<Message>) -> impl Display {
        let content = content.into();
        fmt::from_fn(move |_| {
            self.0.borrow_mut().0.extend_from_slice(&content.0);
            Ok(())
        })
    }

    pub fn write(mut self: &Self, arguments: fmt::Arguments) {
        self.write_fmt(arguments).expect("writing to memory cannot fail");
    }

    pub fn finish(&self) -> Message {
        self.0.take()
    }
}

impl Write for &Builder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().0.push(Part::Text(text.to_owned()));
        Ok(())
    }
}

/// `text` as one word of a command for the system's shell.
pub(crate) fn shell_word(text: &str) -> String {
    if !cfg!(windows) {
        return shlex::try_quote(text).unwrap_or_default().into_owned();
    }
    // Double quotes are the one kind that both cmd and PowerShell know, and both take a doubled one as text.
    format!("\"{}\"", text.replace('"', "\"\""))
}
