package durable

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ownerOnly gives this process's user all rights, and inherits none for anyone else. Windows ignores a file's mode.
func ownerOnly(dir bool) (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	inheritance := ""
	if dir {
		inheritance = "OICI"
	}
	return windows.SecurityDescriptorFromString("D:P(A;" + inheritance + ";FA;;;" + user.User.Sid.String() + ")")
}

// Restrict closes a file, or a directory and so all in it, to everyone but its owner.
func Restrict(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	wanted, err := ownerOnly(info.IsDir())
	if err != nil {
		return err
	}
	// Setting a directory's list visits all that is in it, which is slow for a large store.
	current, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err == nil && strings.Replace(current.String(), "D:PAI", "D:P", 1) == wanted.String() {
		return nil
	}
	if err := setAccess(path, wanted); err != nil {
		return &fs.PathError{Op: "restrict", Path: path, Err: err}
	}
	return nil
}

func setAccess(path string, descriptor *windows.SECURITY_DESCRIPTOR) error {
	const what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	// This hands the list down to what a directory holds already.
	if err := windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, what, nil, nil, list, nil); err != nil {
		return err
	}
	// Wine has merged the parent's list into it, protected or not. This call merges nothing.
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	handle, err := windows.CreateFile(name, windows.READ_CONTROL|windows.WRITE_DAC, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	return errors.Join(windows.SetKernelObjectSecurity(handle, what, descriptor), windows.CloseHandle(handle))
}

// createPrivate gives a file its access list as it is made: a handle that someone opened sooner would outlast a later change.
func createPrivate(path string) (*os.File, error) {
	descriptor, err := ownerOnly(false)
	if err != nil {
		return nil, err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		&attributes, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
