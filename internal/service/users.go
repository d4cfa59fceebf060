package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/access"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

const userDocuments = "user"

// ErrUserGone ends the sessions of a user who has been removed or replaced.
var ErrUserGone = errors.New("this user has been removed or changed")

// logins has the stored users in memory.
type logins struct {
	throttle access.Throttle

	mu       sync.Mutex
	accounts map[string]*Login // nil until they are first needed
}

// Login is a user who has given the right password.
type Login struct {
	account access.Account
	life    context.Context //nolint:containedctx // it is the account's own
	end     context.CancelFunc
}

func newLogin(account access.Account) *Login {
	l := &Login{account: account}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// withAccounts runs use on the users, by name, with no other use beside it.
func (s *Service) withAccounts(ctx context.Context, use func(map[string]*Login) error) error {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	if s.logins.accounts == nil {
		store, err := s.store(ctx, false)
		if err != nil {
			return err
		}
		documents, err := store.Documents(ctx, userDocuments)
		if err != nil {
			return err
		}
		accounts := map[string]*Login{}
		for name, body := range documents {
			var account access.Account
			if err := json.Unmarshal([]byte(body), &account); err != nil {
				return fmt.Errorf("the stored user %q is damaged: %w", name, err)
			}
			accounts[name] = newLogin(account)
		}
		s.logins.accounts = accounts
	}
	return use(s.logins.accounts)
}

// storeAccount writes a user, or with an empty body removes it, and ends the sessions of the one before.
func (s *Service) storeAccount(ctx context.Context, name, body string) error {
	store, err := s.store(ctx, true)
	if err == nil {
		// Were this cut short, memory and the store might disagree.
		err = store.PutDocuments(context.WithoutCancel(ctx), userDocuments, map[string]string{name: body})
	}
	if old := s.logins.accounts[name]; err == nil && old != nil {
		old.end()
		delete(s.logins.accounts, name)
	}
	return err
}

// AddUser stores a login. With replace, it may take the place of one that has its name.
func (s *Service) AddUser(ctx context.Context, user access.User, password string, replace bool) error {
	if err := user.Check(); err != nil {
		return &UsageError{err.Error()}
	}
	verifier, err := access.NewVerifier(password)
	if err != nil {
		return &UsageError{err.Error()}
	}
	account := access.Account{User: user, Verifier: verifier}
	body, err := json.Marshal(account)
	if err != nil {
		return err
	}
	return s.withAccounts(ctx, func(accounts map[string]*Login) error {
		if accounts[user.Name] != nil && !replace {
			return &UsageError{fmt.Sprintf("there is a user %q already; to change it, add --replace", user.Name)}
		}
		if err := s.storeAccount(ctx, user.Name, string(body)); err != nil {
			return err
		}
		accounts[user.Name] = newLogin(account)
		return nil
	})
}

// RemoveUser removes a login, and ends its sessions.
func (s *Service) RemoveUser(ctx context.Context, name string) error {
	return s.withAccounts(ctx, func(accounts map[string]*Login) error {
		if accounts[name] == nil {
			return &UsageError{fmt.Sprintf("there is no user %q%s", name, suggest.Tail(name, slices.Sorted(maps.Keys(accounts))))}
		}
		return s.storeAccount(ctx, name, "")
	})
}

// Users lists the logins by name.
func (s *Service) Users(ctx context.Context) (users []access.User, err error) {
	err = s.withAccounts(ctx, func(accounts map[string]*Login) error {
		for _, name := range slices.Sorted(maps.Keys(accounts)) {
			users = append(users, accounts[name].account.User)
		}
		return nil
	})
	return users, err
}

// LogIn lets prove try a user's verifier. Prove returns access.ErrWrongPassword
// for a wrong password; with any other error the client has not tried one.
func (s *Service) LogIn(ctx context.Context, name, address string, prove func(access.Verifier) error) (login *Login, err error) {
	if err := s.withAccounts(ctx, func(accounts map[string]*Login) error { login = accounts[name]; return nil }); err != nil {
		return nil, err
	}
	verifier := access.Decoy(name)
	if login != nil {
		verifier = login.account.Verifier
	}
	if err = prove(verifier); err != nil && !errors.Is(err, access.ErrWrongPassword) {
		return nil, err
	}
	if err := s.logins.throttle.Judge(name, address, err == nil && login != nil, time.Now()); err != nil {
		return nil, err
	}
	return login, nil
}

// OnGone calls gone once the user is removed or replaced, unless stop is called before.
func (l *Login) OnGone(gone func()) (stop func() bool) { return context.AfterFunc(l.life, gone) }
