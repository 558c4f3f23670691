nav.group.wechat: WeChat
nav.articles: Articles
nav.article_statistics: Statistics
nav.wechat_accounts: Accounts

articles.url: Paste a link
articles.url.hint: An article or an album on mp.weixin.qq.com, or several with spaces between them. No credentials are needed.
articles.url.count: Paste from 1 to 100 links.
articles.url.invalid: That is not a link to a published WeChat article or an album. Nothing was taken.
articles.paste: Sync
articles.title: Article
articles.account: Account
articles.any: All
articles.from: Found from
articles.to: Until
articles.status: Status
articles.status.pending: Pending
articles.status.syncing: Syncing
articles.status.success: Synced
articles.status.failed: Failed
articles.status.retrying: Retrying
articles.status.withdrawn: Withdrawn
articles.state.deleted: Its author deleted this article on WeChat.
articles.state.removed: WeChat has taken this article down.
articles.waits.disabled: Waits until the account is enabled.
articles.waits.no_setup: Waits for a set-up that says which site and channel it goes to.
articles.waits.verification: WeChat asks for verification, so the page will be read later.
articles.missing: 'Images or other media not copied: {{.Count}}. The text is on the site.'
articles.retries: Retries
articles.updated: Updated
articles.found: Found
articles.published: Published
articles.original: Original
articles.job: Job
articles.view: View
articles.withdraw: Withdraw
articles.withdraw.ask: Withdraw “{{.Name}}”?
articles.withdraw.effect: It comes off the site, and stays off until a person sends it again. The article on WeChat is not touched.
articles.force: Read and send again
articles.remedy.retry: Retry
articles.remedy.now: Try now
articles.preview: Preview
articles.unread: Not read yet
articles.unread.advice: The preview appears once the article's text has been fetched.
articles.empty: No articles yet
articles.empty.advice: Paste a link to try it, or connect an account so that its articles come by themselves.
articles.no_match: No article matches
articles.no_match.advice: Widen the dates, or clear the filter.
articles.chart.heading: By the day on which they were found
articles.chart.found: Found
articles.chart.synced: Success rate
articles.chart.synced.note: of those that have ended
articles.chart.failed: Failed
articles.chart.failed.note: and not retried since

wechat.enabled: Enabled
wechat.disabled: Disabled
wechat.enable: Enable
wechat.disable: Disable
wechat.scan: Scan now
wechat.edit: Change
wechat.remove: Remove
wechat.remove.ask: Remove this set-up of {{.Name}}?
wechat.remove.effect: Its schedule ends, and new articles that no other set-up takes wait as pending. Its posts stay on the site.
wechat.source: Takes
wechat.source.all: All articles
wechat.goes_to: Site and channel
wechat.draft: As drafts
wechat.no_setup: Not set up
wechat.no_setup.advice: A set-up says which site and channel the account's articles go to, and when its lists are read.
wechat.synced: '{{.Done}} of {{.Count}} synced'
wechat.callback: Callback URL
wechat.callback.none: 'None: the account has no token in pawl.yaml.'
wechat.import.messages: '{{.Done}} of {{.Count}} messages read'
wechat.import.quota: '{{.Done}} of today''s {{.Limit}} calls used'
wechat.import.days: '{{.Done}} of {{.Count}} days read'
wechat.import.scanned: Last scan
wechat.import.gap: Out of reach
wechat.import.gap.early: No list has the articles that were mass-sent before 2025-11-01. Paste their links, or their albums' links.
wechat.import.gap.mass_sent: The account may not read its statistics, so no list has its mass-sent articles. New ones come by callback; paste the links of older ones.
wechat.import.unlinked: 'Listed without a link: paste theirs'

wechat.setup: Connect an account
wechat.setup.lead: Three steps. Credentials stay in pawl.yaml and the environment, and are never typed here.
wechat.step.file: Add the account and the site to pawl.yaml
wechat.step.file.advice: Add these lines, set the variables that they name, and restart Pawl. Add this server's public IP address to the account's allow-list.
wechat.step.callback: To get articles at once, give WeChat this callback URL, with the same token and key, and choose safe mode. WeChat must be able to reach it.
wechat.step.callback.warning: 'Enabling callbacks turns off WeChat''s own auto-replies and menu. An account has only one callback URL: if another system has it, put that address in forward_to, and Pawl passes every message on and returns its reply.'
wechat.step.test: Test the connection
wechat.step.link: Choose the channel and the times
wechat.wish.code: A name for the account
wechat.wish.code.hint: Its webappcode in the API.
wechat.wish.app_id: AppID
wechat.wish.app_id.hint: From the account's developer settings.
wechat.wish.site: A name for the site
wechat.wish.site.hint: Its syncWebappCode in the API.
wechat.wish.kind: Kind of site
wechat.wish.kind.hint: Replace the example's addresses with your own.
wechat.kind.builtin: Pawl's built-in site
wechat.kind.wordpress: WordPress
wechat.kind.markdown: Markdown for Hugo or Hexo
wechat.kind.table: A CMS's own tables
wechat.kind.webhook: Webhook
wechat.test: Test
wechat.test.token: Credentials
wechat.test.list: Published list
wechat.test.statistics: Daily statistics
wechat.test.site: Site
wechat.test.works: Works.
wechat.test.fails: Does not work.
wechat.test.no_credentials: None, so it takes only pasted links and posted articles.
wechat.setup.webappcode: Account
wechat.setup.webappcode.hint: Those in pawl.yaml when Pawl started.
wechat.setup.syncWebappCode: Site
wechat.setup.syncWebappCode.hint: Where its articles go.
wechat.setup.syncChannelCode: The site's channel
wechat.setup.syncChannelCode.hint: Its code, or a WordPress category's slug or name.
wechat.setup.wechatChannelCode: Only this album or channel
wechat.setup.wechatChannelCode.hint: An album_id, or your CMS's channel code. Empty means all articles.
wechat.setup.cron: Scan on this cron
wechat.setup.cron.hint: Callbacks and pasted links do not wait for it.
wechat.setup.since: Import since
wechat.setup.since.hint: A date such as 2026-01-31. Empty imports all that the lists have.
wechat.setup.draft: Save as drafts
wechat.setup.draft.hint: Someone then publishes them on the site.
wechat.setup.save: Save and start the import
wechat.cron.hourly: Hourly
wechat.cron.daily: Daily at 02:00
wechat.cron.weekly: Mondays at 02:00
wechat.cron.twice_daily: At 02:00 and 14:00
wechat.cron.half_hourly: Every 30 minutes

done.pasted: Taken. It appears below as it syncs.
done.withdrawn: It is coming off the site. Sending it again brings it back.
done.sync_queued: The sync is starting.
done.sync_running: It is syncing already.
done.sync_skipped: It is synced already.
done.sync_waiting: It waits until the account is set up and enabled.
done.wechat_set_up: Saved. The import has started.
done.wechat_enable: Enabled. What was waiting now syncs.
done.wechat_disable: Disabled. New articles wait as pending.
done.wechat_scan: The scan is starting.
done.wechat_remove: Removed.
action.set_up_sync: Set up sync
action.remove_sync: Remove set-up
action.enable_sync: Enable sync
action.disable_sync: Disable sync
action.scan_account: Scan account
action.withdraw_article: Withdraw article
action.sync_article: Sync article

warning.wechat_ip_not_allowed: WeChat does not allow this server's address for {{.Name}}
warning.wechat_ip_not_allowed.advice: Add the address to the account's IP allow-list.
warning.wechat_ip_awaits_approval: This server's address awaits approval for {{.Name}}
warning.wechat_ip_awaits_approval.advice: Ask the account's admin to confirm WeChat's message.
warning.wechat_ip_refused: The admin of {{.Name}} refused this server's address
warning.wechat_ip_refused.advice: Agree it with the admin, or add it to the allow-list.
warning.wechat_bad_app_id: WeChat does not know the AppID of {{.Name}}
warning.wechat_bad_app_id.advice: Correct app_id in pawl.yaml, and restart.
warning.wechat_bad_secret: WeChat refuses the secret of {{.Name}}
warning.wechat_bad_secret.advice: Correct secret in pawl.yaml, and restart.
warning.wechat_secret_frozen: The secret of {{.Name}} is frozen
warning.wechat_secret_frozen.advice: Unfreeze it in the account's developer settings.
warning.wechat_api_banned: WeChat has banned {{.Name}} from an API
warning.wechat_api_banned.advice: See the notice in the account's own console.
warning.wechat_account_restricted: WeChat has restricted {{.Name}}
warning.wechat_account_restricted.advice: See the notice in the account's own console.
warning.wechat_no_permission: '{{.Name}} may not read one of WeChat''s lists'
warning.wechat_no_permission.advice: Only verified organisations may. Callbacks, pasted links and albums still work.
warning.wechat_quota: '{{.Name}} has spent a daily quota'
warning.wechat_quota.advice: The scan goes on by itself after midnight in China.
warning.wechat_verification: WeChat asks for verification on public pages
warning.wechat_verification.advice: They wait, and are tried again less and less often. Nothing is withdrawn.
warning.wechat_empty_list: The published list of {{.Name}} is empty
warning.wechat_empty_list.advice: It never holds mass-sent articles, which come by callback, from the next morning's statistics, or by pasted link.
warning.wechat_short_list: The published list of {{.Name}} ended early
warning.wechat_short_list.advice: The next scan reads it again.
warning.wechat_unusable_item: A list of {{.Name}} gave an article without a link
warning.wechat_unusable_item.advice: Paste its link.
warning.wechat_album: An album of {{.Name}} could not be read
warning.wechat_album.advice: Check its id, or paste its link again.
warning.wechat_hint_refused: A callback for {{.Name}} named an article that was not taken
warning.wechat_hint_refused.advice: In plain mode anyone can forge one. Use safe mode, and paste the link if the article is yours.
warning.wechat_no_links: WeChat reported a mass send of {{.Name}} without links
warning.wechat_no_links.advice: Unless the send failed, it will come from the next morning's statistics, or paste its link.
warning.wechat_unreadable_callback: A callback for {{.Name}} could not be read
warning.wechat_unreadable_callback.advice: Check aes_key and app_id in pawl.yaml.
warning.wechat_forward: Callbacks for {{.Name}} are not reaching forward_to
warning.wechat_forward.advice: Followers get no replies until that system answers.
warning.wechat_failed: A request to WeChat for {{.Name}} failed
warning.wechat_failed.advice: It is tried again, and at the next scan.
