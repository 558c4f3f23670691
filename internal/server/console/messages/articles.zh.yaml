nav.group.wechat: 微信公众号
nav.articles: 文章
nav.article_statistics: 统计
nav.wechat_accounts: 公众号

articles.url: 粘贴链接
articles.url.hint: mp.weixin.qq.com 上的文章或合集链接，多个链接用空格分隔。无需任何凭据。
articles.url.count: 请粘贴 1 到 100 个链接。
articles.url.invalid: 这不是已发布的公众号文章或合集的链接，未添加任何内容。
articles.paste: 同步
articles.title: 文章
articles.account: 公众号
articles.any: 全部
articles.from: 发现日期起
articles.to: 发现日期止
articles.status: 状态
articles.status.pending: 待同步
articles.status.syncing: 同步中
articles.status.success: 已同步
articles.status.failed: 失败
articles.status.retrying: 重试中
articles.status.withdrawn: 已撤下
articles.state.deleted: 作者已在微信上删除这篇文章。
articles.state.removed: 这篇文章已被微信下架。
articles.waits.disabled: 公众号启用后才会同步。
articles.waits.no_setup: 尚未设置同步到哪个站点和栏目。
articles.waits.verification: 微信要求验证，稍后会再次读取页面。
articles.missing: 有 {{.Count}} 个图片或音视频未能复制，正文已发布。
articles.retries: 重试次数
articles.updated: 更新时间
articles.found: 发现时间
articles.published: 发表时间
articles.original: 原文
articles.job: 任务
articles.view: 查看
articles.withdraw: 撤下
articles.withdraw.ask: 撤下《{{.Name}}》？
articles.withdraw.effect: 文章会从站点撤下，手动重新发布后才会恢复。公众号上的原文不受影响。
articles.force: 重新读取并发布
articles.remedy.retry: 重试
articles.remedy.now: 立即重试
articles.preview: 预览
articles.unread: 尚未读取
articles.unread.advice: 取得正文后即可在这里预览。
articles.empty: 还没有文章
articles.empty.advice: 粘贴一个链接试试，或者接入公众号，让文章自动同步。
articles.no_match: 没有符合条件的文章
articles.no_match.advice: 请放宽日期或清除筛选。
articles.chart.heading: 按发现日期
articles.chart.found: 已发现
articles.chart.synced: 成功率
articles.chart.synced.note: 占已结束的文章
articles.chart.failed: 失败
articles.chart.failed.note: 且此后未再重试

wechat.enabled: 已启用
wechat.disabled: 已停用
wechat.enable: 启用
wechat.disable: 停用
wechat.scan: 立即扫描
wechat.edit: 修改
wechat.remove: 移除
wechat.remove.ask: 移除 {{.Name}} 的这项同步设置？
wechat.remove.effect: 定时扫描将停止，没有其他设置可用的新文章会保持待同步。已发布的文章不受影响。
wechat.source: 同步范围
wechat.source.all: 全部文章
wechat.goes_to: 站点和栏目
wechat.draft: 存为草稿
wechat.no_setup: 尚未设置
wechat.no_setup.advice: 同步设置决定文章发到哪个站点和栏目，以及何时读取文章列表。
wechat.synced: 已同步 {{.Done}} 篇，共 {{.Count}} 篇
wechat.callback: 回调地址
wechat.callback.none: 未启用：pawl.yaml 中没有为该公众号配置 token。
wechat.import.messages: 已读取 {{.Done}} 条，共 {{.Count}} 条
wechat.import.quota: 今日已调用 {{.Done}} 次，上限 {{.Limit}} 次
wechat.import.days: 已读取 {{.Done}} 天，共 {{.Count}} 天
wechat.import.scanned: 上次扫描
wechat.import.gap: 无法获取的部分
wechat.import.gap.early: 2025-11-01 之前群发的文章不在任何列表中，请粘贴文章或合集的链接。
wechat.import.gap.mass_sent: 该公众号没有数据统计接口权限，群发的文章不在任何列表中。新文章可通过回调获取，旧文章请粘贴链接。
wechat.import.unlinked: 列表未给出链接，请手动粘贴

wechat.setup: 接入公众号
wechat.setup.lead: 共三步。凭据只保存在 pawl.yaml 和环境变量中，无需在这里输入。
wechat.step.file: 在 pawl.yaml 中添加公众号和站点
wechat.step.file.advice: 添加以下内容，设置其中的环境变量，然后重启 Pawl。并把本服务器的公网 IP 加入公众号的 IP 白名单。
wechat.step.callback: 如需即时同步，请在公众号后台填写以下服务器地址，使用相同的 Token 和密钥，并选择安全模式。该地址须能从公网访问。
wechat.step.callback.warning: 启用服务器配置后，公众号后台的自动回复和菜单将失效。每个公众号只有一个回调地址：如果已被其他系统使用，请把它填入 forward_to，Pawl 会转发每条消息并返回其回复。
wechat.step.test: 测试连接
wechat.step.link: 选择栏目和同步时间
wechat.wish.code: 公众号代码
wechat.wish.code.hint: 即接口中的 webappcode。
wechat.wish.app_id: AppID
wechat.wish.app_id.hint: 见公众号的开发设置。
wechat.wish.site: 站点代码
wechat.wish.site.hint: 即接口中的 syncWebappCode。
wechat.wish.kind: 站点类型
wechat.wish.kind.hint: 请把示例中的地址换成你自己的。
wechat.kind.builtin: Pawl 内置站点
wechat.kind.wordpress: WordPress
wechat.kind.markdown: Hugo 或 Hexo 的 Markdown
wechat.kind.table: 现有 CMS 的数据表
wechat.kind.webhook: Webhook
wechat.test: 测试
wechat.test.token: 凭据
wechat.test.list: 发布列表
wechat.test.statistics: 每日统计
wechat.test.site: 站点
wechat.test.works: 正常。
wechat.test.fails: 不可用。
wechat.test.no_credentials: 未配置，只能同步粘贴的链接和通过接口提交的文章。
wechat.setup.webappcode: 公众号
wechat.setup.webappcode.hint: Pawl 启动时 pawl.yaml 中已有的公众号。
wechat.setup.syncWebappCode: 站点
wechat.setup.syncWebappCode.hint: 文章要发布到的站点。
wechat.setup.syncChannelCode: 站点栏目
wechat.setup.syncChannelCode.hint: 栏目代码，或 WordPress 分类的名称、别名。
wechat.setup.wechatChannelCode: 仅同步此合集或栏目
wechat.setup.wechatChannelCode.hint: 合集的 album_id 或 CMS 的栏目代码，留空表示全部文章。
wechat.setup.cron: 扫描时间（cron）
wechat.setup.cron.hint: 回调和粘贴的链接不受此限制，会立即同步。
wechat.setup.since: 导入起始日期
wechat.setup.since.hint: 例如 2026-01-31，留空则导入列表中的全部文章。
wechat.setup.draft: 存为草稿
wechat.setup.draft.hint: 之后由人工在站点上发布。
wechat.setup.save: 保存并开始导入
wechat.cron.hourly: 每小时
wechat.cron.daily: 每天 02:00
wechat.cron.weekly: 每周一 02:00
wechat.cron.twice_daily: 每天 02:00 和 14:00
wechat.cron.half_hourly: 每 30 分钟

done.pasted: 已添加，同步进度见下方列表。
done.withdrawn: 正在从站点撤下，重新发布即可恢复。
done.sync_queued: 同步即将开始。
done.sync_running: 正在同步中。
done.sync_skipped: 已经同步过了。
done.sync_waiting: 公众号完成设置并启用后才会同步。
done.wechat_set_up: 已保存，导入已开始。
done.wechat_enable: 已启用，等待中的文章开始同步。
done.wechat_disable: 已停用，新文章将保持待同步。
done.wechat_scan: 扫描即将开始。
done.wechat_remove: 已移除。
action.set_up_sync: 设置同步
action.remove_sync: 移除同步设置
action.enable_sync: 启用同步
action.disable_sync: 停用同步
action.scan_account: 扫描公众号
action.withdraw_article: 撤下文章
action.sync_article: 同步文章

warning.wechat_ip_not_allowed: '{{.Name}}：服务器 IP 不在白名单中'
warning.wechat_ip_not_allowed.advice: 请把该 IP 加入公众号的 IP 白名单。
warning.wechat_ip_awaits_approval: '{{.Name}}：服务器 IP 等待管理员确认'
warning.wechat_ip_awaits_approval.advice: 请公众号管理员在微信中确认。
warning.wechat_ip_refused: '{{.Name}}：管理员拒绝了服务器 IP'
warning.wechat_ip_refused.advice: 请与管理员沟通，或把该 IP 加入白名单。
warning.wechat_bad_app_id: '{{.Name}}：AppID 无效'
warning.wechat_bad_app_id.advice: 请更正 pawl.yaml 中的 app_id 并重启。
warning.wechat_bad_secret: '{{.Name}}：AppSecret 无效'
warning.wechat_bad_secret.advice: 请更正 pawl.yaml 中的 secret 并重启。
warning.wechat_secret_frozen: '{{.Name}}：AppSecret 已冻结'
warning.wechat_secret_frozen.advice: 请在公众号的开发设置中解冻。
warning.wechat_api_banned: '{{.Name}}：接口已被封禁'
warning.wechat_api_banned.advice: 请查看公众号后台的通知。
warning.wechat_account_restricted: '{{.Name}}：账号受限'
warning.wechat_account_restricted.advice: 请查看公众号后台的通知。
warning.wechat_no_permission: '{{.Name}}：没有文章列表接口权限'
warning.wechat_no_permission.advice: 仅已认证的组织账号可用。回调、粘贴链接和合集不受影响。
warning.wechat_quota: '{{.Name}}：今日接口额度已用完'
warning.wechat_quota.advice: 北京时间零点后会自动继续。
warning.wechat_verification: 微信对公开页面要求验证
warning.wechat_verification.advice: 相关文章会等待，并逐渐拉长间隔重试，不会被撤下。
warning.wechat_empty_list: '{{.Name}}：发布列表为空'
warning.wechat_empty_list.advice: 该列表不含群发的文章。群发文章通过回调、次日上午的统计数据或粘贴链接获取。
warning.wechat_short_list: '{{.Name}}：发布列表不完整'
warning.wechat_short_list.advice: 下次扫描会重新读取。
warning.wechat_unusable_item: '{{.Name}}：列表中有文章缺少链接'
warning.wechat_unusable_item.advice: 请手动粘贴其链接。
warning.wechat_album: '{{.Name}}：无法读取合集'
warning.wechat_album.advice: 请检查合集 ID，或重新粘贴合集链接。
warning.wechat_hint_refused: '{{.Name}}：回调中的文章未被采纳'
warning.wechat_hint_refused.advice: 明文模式的回调可能被伪造。请改用安全模式；如果确是本号文章，请粘贴链接。
warning.wechat_no_links: '{{.Name}}：群发回调中没有文章链接'
warning.wechat_no_links.advice: 如果群发成功，次日上午会从统计数据中获取，也可以手动粘贴链接。
warning.wechat_unreadable_callback: '{{.Name}}：无法解读回调'
warning.wechat_unreadable_callback.advice: 请检查 pawl.yaml 中的 aes_key 和 app_id。
warning.wechat_forward: '{{.Name}}：回调无法转发到 forward_to'
warning.wechat_forward.advice: 该系统恢复之前，粉丝收不到回复。
warning.wechat_failed: '{{.Name}}：请求微信失败'
warning.wechat_failed.advice: 系统会自动重试，下次扫描时也会再试。
