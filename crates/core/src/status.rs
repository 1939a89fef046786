use serde::{Deserialize, Serialize};

/// Where a submission stands, in the fourteen numbered steps that Judge0's clients know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InQueue = 1,
    Processing = 2,
    Accepted = 3,
    WrongAnswer = 4,
    TimeLimitExceeded = 5,
    CompilationError = 6,
    SegmentationFault = 7,
    FileSizeExceeded = 8,
    ArithmeticError = 9,
    Aborted = 10,
    NonZeroExit = 11,
    OtherSignal = 12,
    InternalError = 13,
    ExecFormatError = 14,
}

impl Status {
    pub const ALL: [Self; 14] = [
        Self::InQueue,
        Self::Processing,
        Self::Accepted,
        Self::WrongAnswer,
        Self::TimeLimitExceeded,
        Self::CompilationError,
        Self::SegmentationFault,
        Self::FileSizeExceeded,
        Self::ArithmeticError,
        Self::Aborted,
        Self::NonZeroExit,
        Self::OtherSignal,
        Self::InternalError,
        Self::ExecFormatError,
    ];

    pub const fn id(self) -> u8 {
        self as u8
    }

    pub fn from_id(id: i64) -> Option<Self> {
        Self::ALL.into_iter().find(|status| i64::from(status.id()) == id)
    }

    pub const fn is_final(self) -> bool {
        !matches!(self, Self::InQueue | Self::Processing)
    }
}
