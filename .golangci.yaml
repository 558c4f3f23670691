version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, revive, rowserrcheck, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions: ["(*database/sql.Tx).Rollback"]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming

    # Imports point down only: server, services, blocks, engine, storage.
    # A name covers all that begins with it, unless it ends in "$". Tests may import upwards.
    depguard:
      rules:
        storage:
          files: ["${config-path}/db/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl$, desc: storage lies below the engine}
        below-blocks:
          files: ["${config-path}/*.go", "${config-path}/db/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/lock, desc: blocks lie above the engine}
            - {pkg: github.com/pawl/pawl/state, desc: blocks lie above the engine}
            - {pkg: github.com/pawl/pawl/event, desc: blocks lie above the engine}
            - {pkg: github.com/pawl/pawl/stock, desc: blocks lie above the engine}
        no-drivers:
          files: ["${config-path}/*.go", "${config-path}/db/*.go", "${config-path}/{lock,state,event,stock}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/db/sqlite, desc: users link only the driver that they choose}
            - {pkg: github.com/pawl/pawl/db/postgres, desc: users link only the driver that they choose}
            - {pkg: github.com/pawl/pawl/db/mysql, desc: users link only the driver that they choose}
            - {pkg: github.com/pawl/pawl/redis, desc: redis implements interfaces that the blocks declare}
            - {pkg: modernc.org, desc: belongs in db/sqlite}
            - {pkg: github.com/jackc, desc: belongs in db/postgres}
            - {pkg: github.com/go-sql-driver, desc: belongs in db/mysql}
            - {pkg: github.com/redis, desc: belongs in redis}
            - {pkg: github.com/rabbitmq, desc: belongs in internal/connect}
            - {pkg: github.com/twmb, desc: belongs in internal/connect}
            - {pkg: github.com/danielgtaylor/huma, desc: belongs in internal/server}
            - {pkg: github.com/xuri, desc: belongs in internal/stockfile}
            - {pkg: github.com/pawl/pawl/internal/stockfile, desc: it would link a spreadsheet library}
        below-services:
          files: ["${config-path}/*.go", "${config-path}/{db,lock,state,event,stock,redis,pawltest}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/article, desc: services lie above the library}
            - {pkg: github.com/pawl/pawl/internal/order, desc: services lie above the library}
            - {pkg: github.com/pawl/pawl/internal/alert, desc: services lie above the library}
            - {pkg: github.com/pawl/pawl/internal/connect, desc: services lie above the library}
        service-article:
          files: ["${config-path}/internal/article/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/order, desc: services meet only through queues}
            - {pkg: github.com/pawl/pawl/internal/connect, desc: services meet only through queues}
        service-order:
          files: ["${config-path}/internal/order/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/article, desc: services meet only through queues}
            - {pkg: github.com/pawl/pawl/internal/connect, desc: services meet only through queues}
        service-alert:
          files: ["${config-path}/internal/alert/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/article, desc: "alerts lie below the other services, which raise them"}
            - {pkg: github.com/pawl/pawl/internal/order, desc: "alerts lie below the other services, which raise them"}
            - {pkg: github.com/pawl/pawl/internal/connect, desc: "alerts lie below the other services, which raise them"}
        service-connect:
          files: ["${config-path}/internal/connect/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/article, desc: services meet only through queues}
            - {pkg: github.com/pawl/pawl/internal/order, desc: services meet only through queues}
        below-server:
          files: ["${config-path}/*.go", "${config-path}/{db,lock,state,event,stock,redis,pawltest}/**", "${config-path}/internal/{article,order,alert,connect}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/server, desc: the server is the top layer}
            - {pkg: github.com/pawl/pawl/internal/config, desc: the server reads the configuration and passes on what is needed}
            - {pkg: github.com/pawl/pawl/internal/apikey, desc: the server decides who may call}
            - {pkg: github.com/prometheus, desc: belongs in internal/server/metrics}
        server-parts:
          files: ["${config-path}/internal/{config,apikey,input}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/server, desc: the server is built on these}
        over-http:
          files: ["${config-path}/internal/{client,runner}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl/db, desc: these reach the database only through a server}
            - {pkg: github.com/pawl/pawl/internal/dburl, desc: these reach the database only through a server}
        leaves:
          files: ["${config-path}/internal/{cron,sim,webhook}/**", "!$test"]
          deny:
            - {pkg: github.com/pawl/pawl, desc: a leaf imports nothing of Pawl's}
        simulators:
          files: ["!$test", "!${config-path}/internal/{demo,sim}/**", "!${config-path}/bench/**"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/sim, desc: "only the demo, tests and benchmarks run simulators"}
        demo:
          files: ["!$test", "!${config-path}/cmd/pawl/demo.go"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/demo, desc: only pawl demo may lead to simulators}
        # Packages that help tests have "test" in their name.
        test-only:
          files: ["!$test", "!${config-path}/{,**/}*test*/**", "!${config-path}/{bench,examples}/**"]
          deny:
            - {pkg: testing, desc: for tests only}
            - {pkg: net/http/httptest, desc: for tests only}
            - {pkg: github.com/pawl/pawl/pawltest, desc: for tests only}
            - {pkg: github.com/pawl/pawl/internal/dbtest, desc: for tests only}
            - {pkg: github.com/pawl/pawl/internal/test, desc: for tests only}
            - {pkg: github.com/anishathalye/porcupine, desc: for tests only}
            - {pkg: github.com/chromedp, desc: for tests only}
            - {pkg: github.com/rogpeppe/go-internal, desc: for tests only}
            - {pkg: github.com/segmentio/analytics-go, desc: for tests only}
            - {pkg: github.com/standard-webhooks, desc: for tests only}
            - {pkg: github.com/twmb/franz-go/pkg/kfake, desc: for tests only}
            - {pkg: go.uber.org/goleak, desc: for tests only}
            - {pkg: pgregory.net/rapid, desc: for tests only}
