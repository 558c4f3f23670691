package operator

// What operators do to the WeChat sync. The target is an account, or an article's infoId.
const (
	SetUpSync       Action = "set up sync"
	RemoveSync      Action = "remove sync"
	EnableSync      Action = "enable sync"
	DisableSync     Action = "disable sync"
	ScanAccount     Action = "scan account"
	SyncArticle     Action = "sync article"
	WithdrawArticle Action = "withdraw article"
)
