//! How eagerly a scene follows its edits.

/// A string that names none of a setting's choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}, not {found:?}", choices.join(", "))]
pub struct UnknownName {
    found: String,
    choices: &'static [&'static str],
}

impl UnknownName {
    pub(crate) fn new(found: &str, choices: &'static [&'static str]) -> Self {
        Self { found: found.into(), choices }
    }
}

/// Gives an enum `ALL`, `FromStr` and `Display` from one list of names.
macro_rules! named_choices {
    ($type:ty { $($variant:ident = $name:literal),+ $(,)? }) => {
        impl $type {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl std::str::FromStr for $type {
            type Err = $crate::plan::UnknownName;

            fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
                match name {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::plan::UnknownName::new(name, &[$($name),+])),
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }
    };
}
pub(crate) use named_choices;

/// How a scene keeps its acceleration structures current. Parses from its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RtDynamicMode {
    /// The first complete build that holds anything stands, poses included.
    Off,
    /// The least work that keeps the trace current, and none on a quiet frame.
    #[default]
    Auto,
    /// As `Auto`, and the TLAS is rebuilt every frame.
    Tlas,
    /// The TLAS and every BLAS are rebuilt every frame.
    Rebuild,
}

named_choices!(RtDynamicMode { Off = "off", Auto = "auto", Tlas = "tlas", Rebuild = "rebuild" });

impl RtDynamicMode {
    pub(crate) fn rebuilds_tlas(self) -> bool {
        matches!(self, Self::Tlas | Self::Rebuild)
    }
}

#[cfg(test)]
mod tests {
    use super::RtDynamicMode::{self, *};

    #[test]
    fn parses_its_names_and_defaults_to_auto() {
        let parsed = ["off", "auto", "tlas", "rebuild"].map(|name| name.parse());
        assert_eq!(parsed, [Off, Auto, Tlas, Rebuild].map(Ok));
        assert_eq!(RtDynamicMode::default(), Auto);
        let error = "on".parse::<RtDynamicMode>().unwrap_err();
        assert_eq!(error.to_string(), r#"expected one of off, auto, tlas, rebuild, not "on""#);
    }
}
